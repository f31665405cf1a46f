// Chooses the frame's rate, and gives each tile its room.

var<storage, read_write> choice: Choice;
var<storage, read_write> records: array<Record>;

// From this share of the room on, levels shrink towards the next rate, so that they are there when it is needed.
const CROWDED = 0.85;

@compute @workgroup_size(1)
fn choose() {
    var vertex_count = 0u;
    var counts: array<u32, MOST_STREAMS>;
    var has_chosen = false;
    for (var rate = 0u; rate < RATES; rate++) {
        var triangle_count = 0u;
        vertex_count += atomicLoad(&tally.vertices[rate]);
        for (var stream = 0u; stream < sight.stream_count; stream++) {
            counts[stream] += atomicLoad(&tally.triangles[stream][rate]);
            triangle_count += counts[stream];
        }
        let fits = vertex_count <= sight.vertex_room && triangle_count <= sight.triangle_room;
        if !has_chosen && fits && rate >= atomicLoad(&tally.least_rate) {
            has_chosen = true;
            choice.rate = rate;
            choice.lowering = f32(rate);
            choice.vertex_count = vertex_count;
            var first_index = sight.first_index;
            for (var stream = 0u; stream < sight.stream_count; stream++) {
                choice.draws[stream].counts = vec4u(3u * counts[stream], 1u, first_index, 0u);
                first_index += 3u * counts[stream];
            }
        }
        if has_chosen {
            let load = max(f32(vertex_count) / f32(sight.vertex_room), f32(triangle_count) / f32(sight.triangle_room));
            choice.lowering += saturate((load - CROWDED) / (1.0 - CROWDED));
        }
    }
    choice.tile_count = tiles_before(MOST_SPLITS + 1u);
    choice.groups = vec3u(min((choice.vertex_count + 63u) / 64u, 65535u), 1u, 1u);
}

@compute @workgroup_size(64)
fn allot(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var number = at.x; number < sight.instance_count; number += 64u * groups.x) {
        let instance = &instances[number];
        if (*instance).stream != NOWHERE {
            records[(*instance).record].first_index = choice.draws[(*instance).stream].counts.z - sight.first_index + sight.first_kept_index;
            records[(*instance).record].base_vertex = 0u;
        }
    }
    for (var number = at.x; number < choice.tile_count; number += 64u * groups.x) {
        let tile = tiles[number];
        let instance = &instances[tile.instance];
        var chosen = u32(NOWHERE);
        if first_rate(tile) <= choice.rate && choice.rate < rate_limit(tile) {
            chosen = pattern_number(tile, (*instance).pin, choice.rate);
            let pattern = pattern_of(chosen);
            let first_triangle = atomicAdd(&tally.next_triangles[(*instance).stream], pattern.triangle_count);
            tiles[number].first_index = choice.draws[(*instance).stream].counts.z + 3u * first_triangle;
            tiles[number].first_vertex = sight.first_vertex + atomicAdd(&tally.next_vertex, pattern.point_count);
        }
        tiles[number].pattern = chosen;
    }
}
