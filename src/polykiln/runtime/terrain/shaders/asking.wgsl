// Asks for each page of heights by how far apart its parent's samples would lie on screen.

var<uniform> frame: Frame;
var<storage, read> indices: array<u32>;
var<storage, read_write> wanted_heights: array<f32>;

// Slopes are smooth between samples, so so many pixels may lie between them.
const SAMPLE_PIXELS = 2.5;
const UNSEEN_URGENCY = 0.4;
// A picture of any size gets the heights that one of this many rows would, near by, for shadows and for plants.
const WIDEST_PIXEL = 0.004;

fn meets_view(low: vec3f, high: vec3f) -> bool {
    let matrix = frame.clip_from_world;
    var is_within = true;
    for (var side = 0u; side < 4u; side++) {
        let inward = matrix[3].xyz + select(matrix[side / 2u].xyz, -matrix[side / 2u].xyz, side % 2u == 1u);
        is_within &= dot(inward, select(low, high, inward > vec3f())) >= 0.0;
    }
    return is_within;
}

@compute @workgroup_size(GROUP_SIZE)
fn ask(@builtin(global_invocation_id) at: vec3u) {
    let page = at.x;
    var level = 0u;
    while page < ground.levels[level].x {
        level++;
    }
    let tiles = ground.levels[level];
    let tile = vec2u((page - tiles.x) % tiles.y, (page - tiles.x) / tiles.y);
    if tile.y >= tiles.z {
        return;
    }
    let spacing = 1u << (ground.cell_bits + level);
    let low = ground_position(vec2i(tile * spacing * GROUND_TILE_CELLS), ground_float(ground.first_bound + 2u * page));
    let high = ground_position(vec2i((tile + 1u) * spacing * GROUND_TILE_CELLS), ground_float(ground.first_bound + 2u * page + 1u));
    let distance = max(length(max(max(low, -high), vec3f())), 1e-3);
    let pixel = min(length(frame.ray_down), WIDEST_PIXEL);
    let pixels = 2.0 * f32(spacing) * max(ground.step_size.x, ground.step_size.y) / (distance * pixel);
    wanted_heights[page] = pixels / SAMPLE_PIXELS * select(UNSEEN_URGENCY, 1.0, meets_view(low, high));
}
