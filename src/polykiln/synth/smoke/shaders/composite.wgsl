// The pressure anywhere: a tile's own where it is active, and the coarser level's where it is idle.

var<storage, read_write> pressure: array<vec4f>;
var<storage, read_write> tiles: array<Tile>;

fn pressure_row(level: Level, cell: vec2i) -> vec3f {
    let last = 2 * level.blocks - 1;
    let y = clamp(cell.y, 0, last.y);
    let left = pressure[block_index(level, vec2i(max(cell.x - 1, 0), y) >> vec2u(1u))];
    let right = pressure[block_index(level, vec2i(min(cell.x + 1, last.x), y) >> vec2u(1u))];
    let four = select(vec4f(left.xy, right.xy), vec4f(left.zw, right.zw), (y & 1) == 1);
    return select(four.yzw, four.xyz, (cell.x & 1) == 1);
}

fn far_field(coarse: Level, cell: vec2i) -> vec4f {
    let up = vec2i(0, 1);
    return interpolated(coarse, cell, pressure_row(coarse, cell - up), pressure_row(coarse, cell), pressure_row(coarse, cell + up), QUARTIC);
}

// Of the finest level. It is zero past the border.
fn pressure_of(block: vec2i) -> vec4f {
    let level = pyramid.levels[0];
    if !is_within(block, level.blocks) {
        return vec4f();
    }
    let tile = vec2i(vec2u(block) / TILE);
    if tiles[tile.y * level.tiles.x + tile.x].is_active == 1 {
        return pressure[block_index(level, block)];
    }
    return far_field(pyramid.levels[1], block);
}
