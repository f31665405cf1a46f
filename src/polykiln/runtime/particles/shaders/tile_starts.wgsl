// Where each tile's entries start, once they are sorted by tile.

var<storage, read> listed: array<vec2u>;
var<storage, read> entry_count: u32;
var<storage, read_write> tile_starts: array<u32>;

@compute @workgroup_size(GROUP_SIZE)
fn find_starts(@builtin(global_invocation_id) at: vec3u) {
    var span = vec2u(0u, entry_count);
    while span.x < span.y {
        let middle = (span.x + span.y) / 2u;
        span = select(vec2u(span.x, middle), vec2u(middle + 1u, span.y), listed[middle].x < at.x);
    }
    if at.x < arrayLength(&tile_starts) {
        tile_starts[at.x] = span.x;
    }
}
