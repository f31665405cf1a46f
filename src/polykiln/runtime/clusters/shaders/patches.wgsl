// Rasterises the large triangles of cut-outs and of plants, in squares that a few threads share. A draw would run a fragment shader for
// every layer of a crown. Edges are found in homogeneous coordinates (Olano and Greer 1997), so nothing is clipped.
//
// A patch takes two entries: the task and the triangle, then its first pixel and the one past its last.

// In pixels. Neighbours overlap by this much, so that rounding opens no gap between them.
const PATCH_OVERLAP = 0.002;

fn patches_of(eye: u32) -> u32 {
    return select(u32(SHADOW_PATCHES), u32(VIEW_PATCHES), eye == VIEW);
}

// Across and down from a pixel's corner, both times w; and w.
fn from_pixel(corner: vec4f, eye: u32, pixel: vec2f) -> vec3f {
    let half = vec2f(size_of(eye)) / 2.0;
    return vec3f(corner.xy * vec2f(1.0, -1.0) * half + corner.w * (half - pixel), corner.w);
}

// Of what lies past the near plane: the first column and row, and the ones after the last.
fn clipped_box(clip: mat3x4f, eye: u32) -> vec4u {
    var low = vec2f(3e38);
    var high = vec2f(-3e38);
    var corners = clip;
    for (var edge = 0u; edge < 3u; edge++) {
        let ends = mat2x3f(from_pixel(corners[0], eye, vec2f()), from_pixel(corners[1], eye, vec2f()));
        let past = vec2f(ends[0].z, ends[1].z) - select(0.0, frame.near, eye == VIEW);
        if past.x >= 0.0 {
            low = min(low, ends[0].xy / ends[0].z);
            high = max(high, ends[0].xy / ends[0].z);
        }
        if (past.x < 0.0) != (past.y < 0.0) {
            let crossing = mix(ends[0].xy, ends[1].xy, past.x / (past.x - past.y)) / frame.near;
            low = min(low, crossing);
            high = max(high, crossing);
        }
        corners = mat3x4f(corners[1], corners[2], corners[0]);
    }
    return vec4u(clamp(vec4f(low, high + 1.0), vec4f(), vec2f(size_of(eye)).xyxy));
}

// False if they do not all fit.
fn list_patches(task: Task, address: u32, clip: mat3x4f) -> bool {
    let list = patches_of(task.eye);
    if turn.is_naming == 1u {
        return list_length(list, 1u) < cut.lists[list].y;
    }
    let box = clipped_box(clip, task.eye);
    if any(box.zw <= box.xy) {
        return true;
    }
    // A larger picture has larger patches, and so no more of them.
    let side = PATCH_SIDE * (1u + max(size_of(task.eye).x, size_of(task.eye).y) / 2600u);
    let across = (box.zw - box.xy + side - 1u) / side;
    var at = reserve(list, 2u * across.x * across.y);
    for (var number = 0u; number < across.x * across.y; number++) {
        if at >= cut.lists[list].y {
            return false;
        }
        let first = box.xy + side * vec2u(number % across.x, number / across.x);
        let end = min(first + side, box.zw);
        lists[cut.lists[list].x + at] = vec2u(packed_task(task), address);
        lists[cut.lists[list].x + at + 1u] = vec2u(first.x | first.y << 16u, end.x | end.y << 16u);
        at += 2u;
    }
    return true;
}

// The rows of a column, from 0 to `last`, outside which some weight is negative.
fn covered_rows(weights: vec3f, down: vec3f, last: f32) -> vec2f {
    let crossings = -weights / select(down, vec3f(1e-30), down == vec3f());
    let starts = select(vec3f(), crossings, down >= vec3f());
    let ends = select(vec3f(last), crossings, down < vec3f());
    return vec2f(ceil(max(max(starts.x, starts.y), max(starts.z, 0.0))), min(min(ends.x, ends.y), min(ends.z, last)));
}

fn scan_patch(task: Task, address: u32, first: vec2u, size: vec2u, lane: u32) {
    let record = records[task.record];
    let triangle = triangle_at(address);
    let morph = morph_of(record, triangle.page, task.eye);
    let clip = projected(record, triangle, morph, task.eye).clip;
    let a = from_pixel(clip[0], task.eye, vec2f(first));
    let b = from_pixel(clip[1], task.eye, vec2f(first));
    let c = from_pixel(clip[2], task.eye, vec2f(first));
    // The corners' weights: their steps across and down, and what they are at the patch's corner.
    let planes = transpose(mat3x3f(cross(b, c - b), cross(c, a - c), cross(a, b - a))) * (1.0 / dot(a, cross(b - a, c - a)));
    let base = select(clip[0].z, 0.0, task.eye == VIEW);
    let rises = vec3f(clip[0].z, clip[1].z, clip[2].z) - base;
    let bias = select(SHADOW_SLOPE_BIAS, 0.0, task.eye == VIEW) * max(abs(dot(rises, planes[0])), abs(dot(rises, planes[1])));
    let covering = covering_of(task, address, morph, mat2x3f(planes[0], planes[1]), 3.0 / (abs(a.z) + abs(b.z) + abs(c.z)));
    let least = -PATCH_OVERLAP * (abs(planes[0]) + abs(planes[1]));
    let places = sample_places(task.eye);
    let gains = places * transpose(mat2x3f(planes[0], planes[1]));
    let most_gains = max(planes[0], vec3f()) + max(planes[1], vec3f());
    for (var x = lane; x < size.x; x += PATCH_LANES) {
        let top = planes[2] + planes[0] * f32(x);
        let rows = covered_rows(top + most_gains, planes[1], f32(size.y - 1u));
        for (var y = rows.x; y <= rows.y; y += 1.0) {
            let corner = top + planes[1] * y;
            let weights = mat3x4f(corner.x + gains[0], corner.y + gains[1], corner.z + gains[2]);
            let nearness = base - bias + weights * rises;
            let is_inside = (weights[0] >= vec4f(least.x)) & (weights[1] >= vec4f(least.y)) & (weights[2] >= vec4f(least.z));
            let covers = is_inside & ((nearness <= vec4f(1.0)) | vec4(task.eye != VIEW));
            if any(covers) {
                let covered = select(vec4f(), clamp(nearness, vec4f(1e-30), vec4f(1.0)), covers);
                plot_covered(task, address, covering, first + vec2u(x, u32(y)), weights, covered);
            }
        }
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn scan_patches(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let list = patches_of(at.y);
    let end = list_length(list, turn.phase);
    for (var number = turn_start(list) + 2u * (at.x / PATCH_LANES); number < end; number += 2u * GROUP_SIZE / PATCH_LANES * groups.x) {
        let entry = entry_of(list, number);
        if !is_passed_over(entry) {
            let box = (entry_of(list, number + 1u).xxyy >> vec4u(0u, 16u, 0u, 16u)) & vec4u(0xffffu);
            scan_patch(task_of(entry.x), entry.y & ~HAS_WON, box.xy, box.zw - box.xy, at.x % PATCH_LANES);
            note_win(list, number, entry);
        }
    }
}
