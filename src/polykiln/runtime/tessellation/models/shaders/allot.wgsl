// Chooses the frame's rate, and lays the tiles that are diced at it.

var<storage, read_write> choice: Choice;
var<storage, read_write> vertices: array<Vertex>;

// From this share of the room on, levels shrink towards the next rate, so that they are there when it is needed.
const CROWDED = 0.85;

@compute @workgroup_size(1)
fn choose() {
    var vertex_count = 0u;
    var triangle_count = 0u;
    var has_chosen = false;
    for (var rate = 0u; rate < RATES; rate++) {
        vertex_count += atomicLoad(&tally.vertices[rate]);
        triangle_count += atomicLoad(&tally.triangles[rate]);
        let fits = vertex_count <= sight.vertex_room && triangle_count <= sight.triangle_room;
        if !has_chosen && fits && rate >= atomicLoad(&tally.least_rate) {
            has_chosen = true;
            choice.rate = rate;
            choice.lowering = f32(rate);
            choice.vertex_count = vertex_count;
        }
        if has_chosen {
            let load = max(f32(vertex_count) / f32(sight.vertex_room), f32(triangle_count) / f32(sight.triangle_room));
            choice.lowering += saturate((load - CROWDED) / (1.0 - CROWDED));
        }
    }
    choice.tile_count = tiles_before(MOST_SPLITS + 1u);
    choice.groups = vec3u(min((choice.vertex_count + 63u) / 64u, 65535u), 1u, 1u);
}

fn lay(tile: Tile, tile_number: u32) {
    let instance = &instances[tile.instance];
    let pattern = pattern_of(pattern_number(tile, (*instance).pin, choice.rate));
    let first_vertex = sight.first_vertex + atomicAdd(&tally.next_vertex, pattern.point_count);
    for (var number = 0u; number < pattern.point_count; number++) {
        vertices[first_vertex + number].record = tile_number << POINT_BITS | number;
    }
    let is_flipped = (patches[tile.patch_number].flags & IS_FLIPPED) != tile.is_inverted;
    let own = LaidTile(pattern, first_vertex, (*instance).stream, is_flipped);
    let marks = vec2u(EACH_BYTE * (EVERY_EYE | (*instance).is_two_sided << IS_TWO_SIDED));
    let first_run = take_runs(pattern);
    for (var number = 0u; number < run_count_of(pattern); number++) {
        lay_run(own, first_run, number, marks);
    }
}

@compute @workgroup_size(64)
fn allot(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var number = at.x; number < choice.tile_count; number += 64u * groups.x) {
        let tile = tiles[number];
        if first_rate(tile) <= choice.rate && choice.rate < rate_limit(tile) {
            lay(tile, number);
        }
    }
}
