// Makes an entry for each tile of each sprite, from the nearest sprite on. A stable sort by tile then keeps that order.

var<uniform> frame: Frame;
var<storage, read> sprites: array<Sprite>;
var<storage, read> far_to_near: array<vec2u>;
var<storage, read> sprite_count: u32;
var<storage, read> starts: array<u32>;
var<storage, read_write> tallies: array<u32>;
var<storage, read_write> kept: atomic<u32>;
var<storage, read_write> entries: array<vec2u>;
var<storage, read_write> entry_count: u32;

@compute @workgroup_size(GROUP_SIZE)
fn count_tiles(@builtin(global_invocation_id) at: vec3u) {
    if at.x == 0u {
        atomicStore(&kept, sprite_count);
    }
    if at.x < sprite_count {
        let item = far_to_near[sprite_count - 1u - at.x];
        let tiles = tiles_of(sprites[item.y]);
        tallies[at.x] = select(tiles.z * tiles.w, 0u, item.x == 0xffffffffu);
    }
}

// Those that there is no room for are the furthest. The sums may wrap, and so pass the room's end more than once.
@compute @workgroup_size(GROUP_SIZE)
fn keep_nearest(@builtin(global_invocation_id) at: vec3u) {
    if at.x < sprite_count && starts[at.x] <= arrayLength(&entries) && starts[at.x + 1u] > arrayLength(&entries) {
        atomicMin(&kept, at.x);
    }
}

// An invocation for each entry, so that a large sprite holds up nothing.
@compute @workgroup_size(GROUP_SIZE)
fn list_tiles(@builtin(global_invocation_id) at: vec3u) {
    var span = vec2u(0u, atomicLoad(&kept));
    if at.x == 0u {
        entry_count = starts[span.y];
    }
    if at.x >= starts[span.y] {
        return;
    }
    while span.y - span.x > 1u {
        let middle = (span.x + span.y) / 2u;
        span = select(vec2u(span.x, middle), vec2u(middle, span.y), starts[middle] <= at.x);
    }
    let number = far_to_near[sprite_count - 1u - span.x].y;
    let tiles = tiles_of(sprites[number]);
    let own = at.x - starts[span.x];
    let tile = tiles.xy + vec2u(own % tiles.z, own / tiles.z);
    entries[at.x] = vec2u(tile.y * ((frame.size.x + TILE_SIDE - 1u) / TILE_SIDE) + tile.x, number);
}
