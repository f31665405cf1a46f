// The twin of lookup.py. Each corner of the plane's grid hashes to a colour, and four colours name a tile: see packing.py.

fn wang_columns(arrangement: u32) -> u32 {
    return 2u << (arrangement & 3u);
}

// The column and the row in the atlas.
fn wang_tile(cell: vec2i, arrangement: u32) -> vec2u {
    let bits = vec4u(
        lattice_bits(arrangement, cell),
        lattice_bits(arrangement, cell + vec2i(1, 0)),
        lattice_bits(arrangement, cell + vec2i(0, 1)),
        lattice_bits(arrangement, cell + vec2i(1, 1)),
    );
    let square = dot(bits & vec4u(1u), vec4u(1u, 2u, 4u, 8u));
    let near = (vec2u(u32(WANG_COLUMNS), u32(WANG_ROWS)) >> vec2u(2u * square)) & vec2u(3u);
    let high = (bits >> vec4u(1u)) & vec4u(1u);
    let pairs = select(high.zx + 2u * high.yw, high.xy + 2u * high.wz, (near.x + near.y) % 2u == 0u);
    let by_color = vec2u(u32(WANG_BLOCKS)) >> (8u * near + 2u * pairs);
    let by_chance = vec2u(bits.x) >> vec2u(2u, 3u);
    let columns = wang_columns(arrangement);
    return (near + 4u * select(by_chance, by_color, columns == 16u)) & vec2u(columns - 1u);
}

// `uv` counts tiles. Returns the atlas's UV, and what the gradients of `uv` are multiplied by.
fn wang_place(uv: vec2f, arrangement: u32) -> vec3f {
    let cell = floor(uv);
    return vec3f(vec2f(wang_tile(vec2i(cell), arrangement)) + (uv - cell), 1.0) / f32(wang_columns(arrangement));
}
