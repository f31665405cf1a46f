// The twin of plane.py. A place is a cell and a share of it, so that it loses no digits far from the origin.

struct Celled {
    cell: vec2i,
    within: vec2f,
}

fn stirred(bits: u32) -> u32 {
    let once = (bits ^ (bits >> 16u)) * u32(FIRST_STIR);
    let twice = (once ^ (once >> 15u)) * u32(SECOND_STIR);
    return twice ^ (twice >> 16u);
}

// The key of one of several unrelated noises from a seed, such as the octaves of a sum.
fn noise_key(seed: u32, number: u32) -> u32 {
    return stirred(stirred(seed) + number + 1u);
}

fn lattice_bits(key: u32, cell: vec2i) -> u32 {
    return stirred((u32(cell.x) * u32(LATTICE_X) + u32(cell.y) * u32(LATTICE_Y)) ^ key);
}

fn lattice_slope(key: u32, cell: vec2i) -> vec2f {
    let bits = lattice_bits(key, cell);
    let flat = bits & 1023u;
    let signs = 1.0 - 2.0 * vec2f((vec2u(bits) >> vec2u(19u, 29u)) & vec2u(1u));
    return select(select(signs, vec2f(signs.x, 0.0), flat < 683u), vec2f(0.0, signs.x), flat < 341u);
}

fn plane_noise(key: u32, place: Celled) -> f32 {
    return plane_noise_between(key, place.cell, place.cell + 1, place.within);
}

// `high` is the corner after `low`, which is 0 again at the end of a period.
fn plane_noise_between(key: u32, low: vec2i, high: vec2i, at: vec2f) -> f32 {
    let eased = at * at * at * (at * (at * 6.0 - 15.0) + 10.0);
    let left = vec2f(
        dot(lattice_slope(key, low), at),
        dot(lattice_slope(key, vec2i(low.x, high.y)), at - vec2f(0.0, 1.0)),
    );
    let right = vec2f(
        dot(lattice_slope(key, vec2i(high.x, low.y)), at - vec2f(1.0, 0.0)),
        dot(lattice_slope(key, high), at - 1.0),
    );
    let rows = mix(left, right, eased.x);
    return mix(rows.x, rows.y, eased.y);
}

fn celled(cell: vec2i, beyond: vec2f) -> Celled {
    let whole = floor(beyond);
    return Celled(cell + vec2i(whole), beyond - whole);
}
