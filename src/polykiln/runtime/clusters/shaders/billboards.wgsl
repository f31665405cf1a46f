// Rasterises impostors, from the three frames round the eye's direction. The name of a sample that one has won is
// its colour and its normal, so shading reads no texture for it.

var<storage, read> herds: array<Herd>;
// Heights, coverage, and the normal's X and Y; then the square roots of the colour, and the normal's Z.
var billboard_shapes: texture_2d_array<f32>;
var billboard_paints: texture_2d_array<f32>;
var billboard_sampler: sampler;

// In pixels, from which a frame is shifted by its heights to where the eye would see them.
const LEAST_PARALLAX = 12.0;
// Frames with less weight are left out, so that most pixels read one or two.
const LEAST_WEIGHT = 0.2;
// In radii. The sun's frames are not the view's, and must not shade them.
const BILLBOARD_SHADOW_BIAS = 0.03;

struct Pane {
    // From a pixel's offset: where its ray crosses the frame's middle plane, and how far towards the eye that is.
    crossing: mat2x3f,
    // What those gain for each unit of height.
    rise: vec3f,
    cell: vec2f,
    weight: f32,
}

fn pane_of(cell_and_weight: vec3f, grid: f32, toward: vec3f, steps: mat2x3f) -> Pane {
    let axes = frame_axes(cell_and_weight.xy, grid);
    let ray = toward * axes;
    let rise = vec3f(ray.xy, 1.0) / max(ray.z, 0.1);
    let across = steps[0] * axes;
    let down = steps[1] * axes;
    let crossing = mat2x3f(vec3f(across.xy, 0.0) - rise * across.z, vec3f(down.xy, 0.0) - rise * down.z);
    return Pane(crossing, rise, cell_and_weight.xy, cell_and_weight.z);
}

// What a pixel's reads share.
struct Reading {
    layer: u32,
    mip: f32,
    grid: f32,
    has_parallax: bool,
}

// Summed over the frames, by weight and coverage. The normal is in the ball's axes.
struct Glimpse {
    coverage: f32,
    nearer: f32,
    color: vec3f,
    normal: vec3f,
}

fn atlas_uv(pane: Pane, reading: Reading, place: vec2f) -> vec2f {
    return (pane.cell + place * vec2f(0.5, -0.5) + 0.5) / reading.grid;
}

fn with_pane(before: Glimpse, pane: Pane, reading: Reading, offset: vec2f) -> Glimpse {
    var glimpse = before;
    let crossing = pane.crossing * offset;
    var place = crossing.xy;
    if pane.weight == 0.0 || any(abs(place) > vec2f(1.0)) {
        return glimpse;
    }
    if reading.has_parallax {
        // From a coarse mip, since the heights of leaves would tear the picture.
        let rough = textureSampleLevel(billboard_shapes, billboard_sampler, atlas_uv(pane, reading, place), reading.layer, max(reading.mip, 2.0));
        place = clamp(place + pane.rise.xy * (2.0 * rough.x - 1.0), vec2f(-1.0), vec2f(1.0));
    }
    let uv = atlas_uv(pane, reading, place);
    let shape = textureSampleLevel(billboard_shapes, billboard_sampler, uv, reading.layer, reading.mip);
    let share = pane.weight * shape.y;
    glimpse.coverage += share;
    glimpse.nearer += share * (crossing.z + pane.rise.z * (2.0 * shape.x - 1.0));
    if turn.is_naming == 1u && share > 0.0 {
        let paint = textureSampleLevel(billboard_paints, billboard_sampler, uv, reading.layer, reading.mip);
        glimpse.color += share * paint.rgb;
        glimpse.normal += share * (frame_axes(pane.cell, reading.grid) * (2.0 * vec3f(shape.zw, paint.w) - 1.0));
    }
    return glimpse;
}

fn scan_band(task: Task, first_row: u32, lane: u32) {
    let record = records[task.record];
    let billboard = herds[record.herd].billboard;
    let seen = billed(record, task.eye);
    let axes = seen.world_from_ball;
    let duals = mat3x3f(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1])) * (1.0 / determinant(axes));
    let matrix = clip_from_world_of(task.eye);
    let size = vec2f(size_of(task.eye));
    let across = matrix[0].xyz * (2.0 * seen.clip.w / (size.x * dot(matrix[0].xyz, matrix[0].xyz)));
    let down = matrix[1].xyz * (-2.0 * seen.clip.w / (size.y * dot(matrix[1].xyz, matrix[1].xyz)));
    let steps = mat2x3f(across * duals, down * duals);
    let toward = unit(select(frame.toward_sun, -seen.center, task.eye == VIEW) * duals);
    // How the depth and w change for a radius towards the eye.
    let approach = (vec4f(axes * toward, 0.0) * matrix).zw / seen.enlarged;
    let start = seen.clip.zw - select(BILLBOARD_SHADOW_BIAS, 0.0, task.eye == VIEW) * approach;

    let around = frames_around(toward, billboard.grid);
    let kept = max(vec3f(around[0].z, around[1].z, around[2].z) - LEAST_WEIGHT, vec3f());
    let weights = kept / dot(kept, vec3f(1.0));
    let first = pane_of(vec3f(around[0].xy, weights.x), billboard.grid, toward, steps);
    let second = pane_of(vec3f(around[1].xy, weights.y), billboard.grid, toward, steps);
    let third = pane_of(vec3f(around[2].xy, weights.z), billboard.grid, toward, steps);
    // Half a mip sharp, since a pixel has four samples.
    let mip = max(log2(billboard.side / seen.diameter) - 0.5, 0.0);
    let reading = Reading(billboard.layer, mip, billboard.grid, seen.diameter > LEAST_PARALLAX);
    let steady = thresholds_of(task.eye, random_word(seed_of(record), 0u), smoothstep(4.0, 16.0, seen.diameter));
    let faintness = 1.0 / (seen.enlarged * seen.enlarged);
    // Nothing of it is nearer than this, so a pixel that holds something nearer reads no texel.
    let front = start + (1.0 + length(steps[0]) * seen.diameter / 2.0) * approach;
    let nearest = bitcast<u32>(select(1.0, max(front.x / front.y, 1e-30), front.y > 0.0));

    let width = max(seen.box.z, seen.box.x) - seen.box.x;
    for (var number = lane; number < width * task.size; number += BAND_ROWS) {
        let pixel = vec2u(seen.box.x + number % width, first_row + number / width);
        let held = held_at(task.eye, pixel);
        if all(held > vec4u(nearest)) {
            continue;
        }
        let offset = vec2f(pixel) + 0.5 - seen.middle;
        let glimpse = with_pane(with_pane(with_pane(Glimpse(), first, reading, offset), second, reading, offset), third, reading, offset);
        if glimpse.coverage == 0.0 {
            continue;
        }
        var thresholds = steady;
        if task.eye != VIEW {
            // A texel has one sample, so its neighbours take turns. They count from the copy, as a cascade may move.
            thresholds = fract(thresholds + dot(floor(offset), vec2f(0.7549, 0.5698)));
        }
        let clip = start + approach * (glimpse.nearer / glimpse.coverage);
        let covers = (vec4f(glimpse.coverage * faintness) > thresholds) & vec4(clip.y > 0.0);
        let nearness = select(vec4f(), vec4f(clamp(clip.x / clip.y, 1e-30, 1.0)), covers);
        var name = 0u;
        if turn.is_naming == 1u {
            name = billboard_name(glimpse.color / glimpse.coverage, duals * glimpse.normal);
        }
        plot_winners(task, vec4u(name), pixel, nearness, wins_over(held, nearness));
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn scan_billboards(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let end = list_length(BILLBOARDS, turn.phase);
    for (var number = turn_start(BILLBOARDS) + at.x / BAND_ROWS; number < end; number += GROUP_SIZE / BAND_ROWS * groups.x) {
        let entry = entry_of(BILLBOARDS, number);
        if !is_passed_over(entry) {
            scan_band(task_of(entry.x), entry.y & ~HAS_WON, at.x % BAND_ROWS);
            note_win(BILLBOARDS, number, entry);
        }
    }
}
