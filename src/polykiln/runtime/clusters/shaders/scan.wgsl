// Rasterises runs of triangles, a thread to each. Large ones are left to an indirect draw or to patches.wgsl.

var<storage, read_write> larges: array<Large>;

// As hardware snaps corners, so that the two kinds of triangle meet.
const SUBPIXEL_BITS = 8u;
const SUBPIXELS = 256;
// In pixels and in texels. Up to the third, an edge's function fits 32 bits.
const SMALL_IN_VIEW = 32;
const SMALL_IN_SHADOW = 96;
const MOST_SCANNED = 120;
const GUARD_PIXELS = 16384.0;
const SHADOW_SLOPE_BIAS = 1.5;

// A triangle in a picture.
struct Projected {
    clip: mat3x4f,
    xs: vec3i,
    ys: vec3i,
    // Whether it has `xs` and `ys`, which one that crosses the near plane or reaches far outside has not.
    is_placed: bool,
}

// One that compute can take leaves room for those that it cannot.
fn hand_over(task: Task, triangle: u32, clip: mat3x4f, is_scannable: bool) -> bool {
    let limit = select(u32(LARGE_ROOM), u32(LARGE_ROOM) / 2u, is_scannable);
    if turn.is_naming == 1u {
        return max(atomicLoad(&counts[DRAWS]), atomicLoad(&counts[DRAWS + 4u])) < 3u * limit;
    }
    let draw = select(1u + task.eye, turn.phase, task.eye == VIEW);
    if atomicLoad(&counts[DRAWS + 4u * draw]) >= 3u * limit {
        return false;
    }
    let number = atomicAdd(&counts[DRAWS + 4u * draw], 3u) / 3u;
    if number < LARGE_ROOM {
        larges[LARGE_ROOM * draw + number] = Large(clip, task.record, triangle);
    }
    return number < LARGE_ROOM;
}

fn projected(record: Record, triangle: Triangle, morph: f32, eye: u32) -> Projected {
    let clip_from_world = clip_from_world_of(eye);
    let size = vec2f(size_of(eye));
    var seen = Projected(mat3x4f(), vec3i(), vec3i(), true);
    // One piece of code places every corner, or it might round differently for two triangles that share one. Values are
    // shifted along, since an index that varies would put them in slow memory.
    var vertices = triangle.vertices;
    for (var corner = 0u; corner < 3u; corner++) {
        var point = vec4f(point_by(record.world_from_mesh, position_in_model(record, triangle.page, vertices.x, morph)), 1.0) * clip_from_world;
        let pixel = (point.xy / point.w * vec2f(0.5, -0.5) + 0.5) * size;
        let snapped = round(pixel * SUBPIXELS);
        let is_placed = point.w >= point.z && all(abs(pixel) < vec2f(GUARD_PIXELS));
        point = select(point, vec4f((snapped / (SUBPIXELS * size) - 0.5) * vec2f(2.0, -2.0) * point.w, point.zw), is_placed);
        seen = Projected(mat3x4f(seen.clip[1], seen.clip[2], point), vec3i(seen.xs.yz, i32(snapped.x)), vec3i(seen.ys.yz, i32(snapped.y)), seen.is_placed && is_placed);
        vertices = vertices.yzx;
    }
    return seen;
}

fn is_beyond_a_side(clip: mat3x4f) -> bool {
    let rows = transpose(clip);
    return all(rows[0] > rows[3]) || all(-rows[0] > rows[3]) || all(rows[1] > rows[3]) || all(-rows[1] > rows[3]);
}

fn greatest(values: vec4i) -> i32 {
    return max(max(values.x, values.y), max(values.z, values.w));
}

// The steps along a row, from 0 to `last`, outside which some weight is negative. It errs wide.
fn covered_span(weights: vec3i, across: vec3i, last: i32) -> vec2i {
    let crossings = clamp(vec3f(-weights) / (SUBPIXELS * vec3f(select(across, vec3i(1), across == vec3i()))), vec3f(-2.0), vec3f(f32(last + 2)));
    let starts = select(vec3f(), crossings, across > vec3i());
    let ends = select(vec3f(f32(last)), crossings, across < vec3i());
    return vec2i(max(i32(ceil(max(starts.x, max(starts.y, starts.z)) - 0.01)), 0), min(i32(floor(min(ends.x, min(ends.y, ends.z)) + 0.01)), last));
}

fn scan_triangle(task: Task, address: u32) {
    let record = records[task.record];
    let triangle = triangle_at(address);
    let morph = morph_of(record, triangle.page, task.eye);
    let seen = projected(record, triangle, morph, task.eye);
    let xs = seen.xs;
    let ys = seen.ys;
    let clip = seen.clip;
    let low = vec2i(min(xs.x, min(xs.y, xs.z)), min(ys.x, min(ys.y, ys.z)));
    let high = vec2i(max(xs.x, max(xs.y, xs.z)), max(ys.x, max(ys.y, ys.z)));
    let extent = max(high.x - low.x, high.y - low.y) / SUBPIXELS;
    let is_scannable = seen.is_placed && extent < MOST_SCANNED;
    // Positive where it runs counter-clockwise, with Y up.
    var area = f32((ys.y - ys.x) * (xs.z - xs.x) - (xs.y - xs.x) * (ys.z - ys.x));
    if !is_scannable {
        area = dot(clip[0].xyw, cross(clip[1].xyw - clip[0].xyw, clip[2].xyw - clip[0].xyw));
    }
    let word = material_word(triangle);
    // One-sided foliage has faces back to back, and the sun needs only one of each pair.
    let shows_back = (task.eye != VIEW && (word & IS_FOLIAGE) == 0u) || (word & IS_TWO_SIDED) != 0u;
    if area == 0.0 || (!shows_back && area * handedness(record.world_from_mesh) < 0.0) || is_beyond_a_side(clip) {
        return;
    }
    // Blades and branches are mostly hidden by leaves, of which a draw's test of depth knows nothing.
    if HAS_CUT_OUTS && ((word & IS_CUT_OUT) != 0u || is_plant(task.record)) {
        if (!is_scannable || extent >= LEAST_PATCHED) && (list_patches(task, address, clip) || !is_scannable) {
            return;
        }
    } else if !is_scannable || extent >= select(SMALL_IN_SHADOW, SMALL_IN_VIEW, task.eye == VIEW) {
        if hand_over(task, address, clip, is_scannable) || !is_scannable {
            return;
        }
    }

    // Each corner's weight is the function of the edge across from it. Samples on an edge go to one side alone.
    let across = (ys.zxy - ys.yzx) * i32(sign(area));
    let down = (xs.yzx - xs.zxy) * i32(sign(area));
    let least = select(vec3i(1), vec3i(), (across > vec3i()) | ((across == vec3i()) & (down > vec3i())));
    let inverse_ws = 1.0 / vec3f(clip[0].w, clip[1].w, clip[2].w);
    let depths = vec3f(clip[0].z, clip[1].z, clip[2].z) * inverse_ws;
    let rises = (depths - depths.x) / abs(area);
    let slope = SUBPIXELS * max(abs(dot(rises, vec3f(across))), abs(dot(rises, vec3f(down))));
    let base = depths.x - select(SHADOW_SLOPE_BIAS * slope, 0.0, task.eye == VIEW);
    let steps = mat2x3f(vec3f(across) * inverse_ws, vec3f(down) * inverse_ws) * f32(SUBPIXELS);
    let covering = covering_of(task, address, morph, steps, abs(area) * dot(inverse_ws, vec3f(1.0 / 3.0)));
    // What each edge's function gains from a pixel's corner to its samples.
    let places = sample_places(task.eye);
    let right = vec4i(places[0] * SUBPIXELS);
    let below = vec4i(places[1] * SUBPIXELS);
    let first_gains = across.x * right + down.x * below;
    let second_gains = across.y * right + down.y * below;
    let third_gains = across.z * right + down.z * below;
    let most_gains = vec3i(greatest(first_gains), greatest(second_gains), greatest(third_gains));
    let first = max((low - greatest(right) + SUBPIXELS - 1) >> vec2u(SUBPIXEL_BITS), vec2i());
    let last = min((high + greatest(-right)) >> vec2u(SUBPIXEL_BITS), vec2i(size_of(task.eye)) - 1);
    if first.x > last.x {
        return;
    }
    var row = across * (first.x * SUBPIXELS - xs.yzx) + down * (first.y * SUBPIXELS - ys.yzx);
    for (var y = first.y; y <= last.y; y++) {
        let span = covered_span(row + most_gains, across, last.x - first.x);
        for (var x = span.x; x <= span.y; x++) {
            let corner = row + across * (SUBPIXELS * x);
            let weights = mat3x4f(vec4f(corner.x + first_gains), vec4f(corner.y + second_gains), vec4f(corner.z + third_gains));
            let covers = (corner.x + first_gains >= vec4i(least.x)) & (corner.y + second_gains >= vec4i(least.y)) & (corner.z + third_gains >= vec4i(least.z));
            if !any(covers) {
                continue;
            }
            let pixel = vec2u(vec2i(first.x + x, y));
            let nearness = select(vec4f(), clamp(base + weights * rises, vec4f(1e-30), vec4f(1.0)), covers);
            let shares = mat3x4f(weights[0] * inverse_ws.x, weights[1] * inverse_ws.y, weights[2] * inverse_ws.z);
            plot_covered(task, address, covering, pixel, shares, nearness);
        }
        row += down * SUBPIXELS;
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn scan(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let list = select(u32(VIEW_RUNS), u32(SHADOW_RUNS), at.y == 1u);
    if turn.is_naming == 1u && at.x < DRAWS {
        atomicStore(&counts[at.x], atomicLoad(&counts[counter(at.x)]));
    }
    let lane = at.x % RUN_TRIANGLES;
    let end = list_length(list, turn.phase);
    for (var number = turn_start(list) + at.x / RUN_TRIANGLES; number < end; number += GROUP_SIZE / RUN_TRIANGLES * groups.x) {
        let entry = entry_of(list, number);
        let task = task_of(entry.x);
        if lane >= task.size || is_passed_over(entry) {
            continue;
        }
        let address = entry.y & ~HAS_WON;
        if HAS_CROWDS && address >= IMPOSTOR_ROWS {
            scan_impostor(task, address - IMPOSTOR_ROWS + lane);
        } else {
            scan_triangle(task, address + TRIANGLE_WORDS * lane);
        }
        note_win(list, number, entry);
    }
}
