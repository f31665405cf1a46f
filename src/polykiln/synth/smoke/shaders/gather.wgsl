// Sums a tile of the finest level into the next two.

var<storage, read_write> wanted: array<vec4f>;

var<workgroup> sums: array<f32, TILE * TILE>;

fn sums_from(first: i32) -> vec4f {
    return vec4f(sums[first], sums[first + 1], sums[first + TILE], sums[first + TILE + 1]);
}

// Threads at a block's corner write it.
fn gather(block: vec2i, index: i32) {
    if !is_within(block, pyramid.levels[0].blocks) {
        return;
    }
    if ((block.x | block.y) & 1) == 0 {
        wanted[block_index(pyramid.levels[1], block >> vec2u(1u))] = sums_from(index);
    }
    if ((block.x | block.y) & 3) == 0 {
        let above = index + 2 * TILE;
        wanted[block_index(pyramid.levels[2], block >> vec2u(2u))] = vec4f(
            total(sums_from(index)), total(sums_from(index + 2)), total(sums_from(above)), total(sums_from(above + 2)),
        );
    }
}
