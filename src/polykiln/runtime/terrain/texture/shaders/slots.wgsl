// Where a page lies in the atlas, and how its texels are encoded.

var<uniform> paging: GroundPaging;

fn slot_corner(slot: u32) -> vec2u {
    return vec2u(slot % paging.columns, slot / paging.columns) * PAGE_SLOT_SIDE;
}

// A texel is 2 to this power steps a side.
fn texel_bits(depth: u32) -> u32 {
    return u32(GROUND_ROOT_BITS - PAGE_BITS) - depth;
}

// The upper half of an octahedron, turned to fill the square. Zero falls on a byte.
fn encoded_normal(normal: vec3f) -> vec2f {
    let flat = normal.xz / (abs(normal.x) + max(normal.y, 1e-3) + abs(normal.z));
    return (vec2f(flat.x + flat.y, flat.x - flat.y) * 127.0 + 128.0) / 255.0;
}

fn decoded_normal(encoded: vec2f) -> vec3f {
    let turned = (encoded * 255.0 - 128.0) / 254.0;
    let flat = vec2f(turned.x + turned.y, turned.x - turned.y);
    return normalize(vec3f(flat.x, 1.0 - abs(flat.x) - abs(flat.y), flat.y));
}

fn encoded_relief(metres: f32) -> f32 {
    return (clamp(metres / max(paging.relief_range, 1e-9), -1.0, 1.0) * 127.0 + 128.0) / 255.0;
}

fn decoded_relief(encoded: f32) -> f32 {
    return (encoded * 255.0 - 128.0) / 127.0 * paging.relief_range;
}
