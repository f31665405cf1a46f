// The heights, slopes and masks of a terrain, from whichever pages are resident. A point is two integers of steps.

var<uniform> ground: Ground;

struct GroundSample {
    height: f32,
    slope: vec2f,
    level: u32,
    is_hole: bool,
}

// A cell of one level. `first` is the address of the height one row and one column before it.
struct GroundCell {
    page: u32,
    first: u32,
    level: u32,
    place: vec2u,
    share: vec2f,
}

fn ground_position(point: vec2i, height: f32) -> vec3f {
    let level = vec2f(point - ground.camera_point) * ground.step_size - ground.camera_rest;
    return vec3f(level.x, (height - ground.camera_height.x) - ground.camera_height.y, level.y);
}

fn ground_point(position: vec3f) -> vec2i {
    const ROOT = f32(1 << GROUND_ROOT_BITS);
    let steps = round((position.xz + ground.camera_rest) / ground.step_size);
    return ground.camera_point + vec2i(clamp(steps, vec2f(-ROOT), vec2f(ROOT - 128.0)));
}

fn ground_height_of(position: vec3f) -> f32 {
    return position.y + ground.camera_height.y + ground.camera_height.x;
}

fn ground_float(address: u32) -> f32 {
    return bitcast<f32>(indices[address]);
}

// In the finest page that is resident, from that level up. The root always is.
fn ground_cell(point: vec2i, finest: u32) -> GroundCell {
    let within = vec2u(clamp(point, vec2i(), ground.end));
    var found: GroundCell;
    var cell: vec2u;
    for (found.level = min(finest, ground.top_level); ; found.level++) {
        let tiles = ground.levels[found.level];
        cell = min(within, vec2u(ground.end - 1)) >> vec2u(ground.cell_bits + found.level);
        let tile = cell / GROUND_TILE_CELLS;
        found.page = indices[ground.first_state + tiles.x + tile.y * tiles.y + tile.x];
        if found.page != 0u || found.level == ground.top_level {
            break;
        }
    }
    let bits = ground.cell_bits + found.level;
    let start = cell << vec2u(bits);
    found.place = cell % GROUND_TILE_CELLS;
    found.first = found.page + GROUND_BLOCK_WORDS + found.place.y * GROUND_TILE_SAMPLES + found.place.x;
    // The last cell of a coarse level ends with the map, where its next sample stands.
    found.share = vec2f(within - start) / vec2f(min(vec2u(1u << bits), vec2u(ground.end) - start));
    return found;
}

fn catmull_rom(t: f32) -> vec4f {
    let rest = 1.0 - t;
    return vec4f(-t * rest * rest, 2.0 + t * t * (3.0 * t - 5.0), 2.0 + rest * rest * (3.0 * rest - 5.0), -t * t * rest) / 2.0;
}

fn catmull_rom_rate(t: f32) -> vec4f {
    return vec4f(t * (4.0 - 3.0 * t) - 1.0, t * (9.0 * t - 10.0), t * (8.0 - 9.0 * t) + 1.0, t * (3.0 * t - 2.0)) / 2.0;
}

fn ground_row(address: u32) -> vec4u {
    return vec4u(indices[address], indices[address + 1u], indices[address + 2u], indices[address + 3u]);
}

// Before marks: the height, and its rise across the cell along X and along Z.
fn cell_height(cell: GroundCell) -> vec3f {
    // From the cell's own corner, so that no digits are lost on a mountain.
    let base = ground_float(cell.first + GROUND_TILE_SAMPLES + 1u);
    let rows = mat4x4f(
        bitcast<vec4f>(ground_row(cell.first)) - base,
        bitcast<vec4f>(ground_row(cell.first + GROUND_TILE_SAMPLES)) - base,
        bitcast<vec4f>(ground_row(cell.first + 2u * GROUND_TILE_SAMPLES)) - base,
        bitcast<vec4f>(ground_row(cell.first + 3u * GROUND_TILE_SAMPLES)) - base,
    );
    let across = catmull_rom(cell.share.x);
    let line = rows * catmull_rom(cell.share.y);
    let rise_z = dot(across, rows * catmull_rom_rate(cell.share.y));
    return vec3f(base + dot(across, line), dot(catmull_rom_rate(cell.share.x), line), rise_z);
}

fn cell_slope(cell: GroundCell) -> vec2f {
    let across = catmull_rom(cell.share.x);
    let down = catmull_rom(cell.share.y);
    var slope = vec2f();
    for (var row = 0u; row < 4u; row++) {
        let words = ground_row(cell.first + GROUND_PLANE_WORDS + row * GROUND_TILE_SAMPLES);
        let slopes = mat4x2f(unpack2x16float(words.x), unpack2x16float(words.y), unpack2x16float(words.z), unpack2x16float(words.w));
        slope += slopes * across * down[row];
    }
    return slope;
}

fn is_hole_cell(point: vec2i, cell: GroundCell) -> bool {
    let word = indices[cell.first + GROUND_PLANE_WORDS + GROUND_TILE_SAMPLES + 1u];
    return (word & 1u) == 1u || any(point < vec2i()) || any(point > ground.end);
}

fn ground_height(point: vec2i) -> f32 {
    let within = clamp(point, vec2i(), ground.end);
    // A sample has the same height at every level that holds it, and the coarsest of those is the likeliest there.
    let coarsest = max(countTrailingZeros(u32(within.x | within.y)), ground.cell_bits) - ground.cell_bits;
    let cell = ground_cell(within, coarsest);
    if all(cell.share == vec2f()) {
        return marked_height(within, ground_float(cell.first + GROUND_TILE_SAMPLES + 1u));
    }
    return marked_height(within, cell_height(cell).x);
}

fn ground_sample(point: vec2i, level: u32) -> GroundSample {
    let cell = ground_cell(point, level);
    var sample = GroundSample(cell_height(cell).x, cell_slope(cell), cell.level, is_hole_cell(point, cell));
    if is_marked(point) {
        let steps = max(vec2i(0.1 / ground.step_size), vec2i(1));
        let run = vec2f(steps) * ground.step_size;
        let bare = sample.height + vec3f(0.0, sample.slope * run);
        var shifts: vec3f;
        for (var at = 0; at < 3; at++) {
            shifts[at] = marked_shift(point + select(vec2i(), steps, vec2i(at) == vec2i(1, 2)), bare[at]);
        }
        sample.height += shifts.x;
        sample.slope += (shifts.yz - shifts.x) / run;
    }
    return sample;
}

fn is_ground_hole(point: vec2i, level: u32) -> bool {
    return is_hole_cell(point, ground_cell(point, level));
}

fn ground_mask(point: vec2i, level: u32, number: u32) -> f32 {
    let cell = ground_cell(point, level);
    let first = cell.first + (2u + number / 4u) * GROUND_PLANE_WORDS + GROUND_TILE_SAMPLES + 1u;
    let below = first + GROUND_TILE_SAMPLES;
    let words = vec4u(indices[first], indices[first + 1u], indices[below], indices[below + 1u]);
    let corners = vec4f((words >> vec4u(8u * (number % 4u))) & vec4u(255u)) / 255.0;
    let sides = mix(corners.xy, corners.zw, cell.share.y);
    return mix(sides.x, sides.y, cell.share.x);
}
