// The twins of gradient.py and worley.py. They follow plane.wgsl.
// A point is in cells. `period` is how many cells pass before it repeats along each axis, or 0 for never.
// Those named `_at` take a whole cell and a share of it, and so lose no digits far from the origin.

// From -1.04 to 1.04, with a standard deviation of about 0.27.
fn gradient_noise(key: u32, point: vec3f, period: vec3i) -> f32 {
    return gradient_noise_at(key, vec3i(floor(point)), point - floor(point), period);
}

// The distances to the nearest site and to the second. Both stop at 1.
fn worley_noise(key: u32, point: vec3f, period: vec3i) -> vec2f {
    return worley_noise_at(key, vec3i(floor(point)), point - floor(point), period);
}

fn gradient_noise_at(key: u32, cell: vec3i, within: vec3f, period: vec3i) -> f32 {
    let first = noise_wrapped(cell, period);
    let low = noise_terms(first);
    let high = noise_terms(noise_next(first, period));
    let eased = within * within * within * (within * (within * 6.0 - 15.0) + 10.0);
    let near = noise_square(key, low.xy + vec2u(0u, low.z), high.xy + vec2u(0u, low.z), within);
    let far = noise_square(key, low.xy + vec2u(0u, high.z), high.xy + vec2u(0u, high.z), within - vec3f(0.0, 0.0, 1.0));
    let square = mix(near, far, eased.z);
    let rows = mix(square.xz, square.yw, eased.x);
    return mix(rows.x, rows.y, eased.y);
}

fn worley_noise_at(key: u32, cell: vec3i, within: vec3f, period: vec3i) -> vec2f {
    let first = noise_wrapped(cell - 1, period);
    let second = noise_next(first, period);
    let before = noise_terms(first);
    let own = noise_terms(second);
    let after = noise_terms(noise_next(second, period));
    var squares = vec2f(1.0);
    for (var row = 0; row < 9; row++) {
        let side = vec3i(0, row % 3 - 1, row / 3 - 1);
        let terms = select(select(own, before, side < vec3i(0)), after, side > vec3i(0));
        let corner = vec3f(side) - within;
        squares = noise_nearer(key, before.x + terms.y + terms.z, corner - vec3f(1.0, 0.0, 0.0), squares);
        squares = noise_nearer(key, own.x + terms.y + terms.z, corner, squares);
        squares = noise_nearer(key, after.x + terms.y + terms.z, corner + vec3f(1.0, 0.0, 0.0), squares);
    }
    return sqrt(squares);
}

// Without `%` of a negative number, on which drivers differ.
fn noise_wrapped(cell: vec3i, period: vec3i) -> vec3i {
    let is_negative = cell < vec3i(0);
    let rest = vec3i(vec3u(select(cell, ~cell, is_negative)) % vec3u(max(period, vec3i(1))));
    return select(cell, select(rest, period - 1 - rest, is_negative), period > vec3i(0));
}

fn noise_next(cell: vec3i, period: vec3i) -> vec3i {
    return select(cell + 1, vec3i(0), cell + 1 == period);
}

// What each axis adds to a lattice point's hash.
fn noise_terms(cell: vec3i) -> vec3u {
    return vec3u(cell) * vec3u(u32(LATTICE_X), u32(LATTICE_Y), u32(LATTICE_Z));
}

fn noise_square(key: u32, low: vec2u, high: vec2u, at: vec3f) -> vec4f {
    return vec4f(
        noise_rise(key, low.x + low.y, at),
        noise_rise(key, high.x + low.y, at - vec3f(1.0, 0.0, 0.0)),
        noise_rise(key, low.x + high.y, at - vec3f(0.0, 1.0, 0.0)),
        noise_rise(key, high.x + high.y, at - vec3f(1.0, 1.0, 0.0)),
    );
}

fn noise_rise(key: u32, terms: u32, away: vec3f) -> f32 {
    let bits = stirred(terms ^ key);
    let flat = bits & 1023u;
    let pair = select(select(away.xy, away.xz, flat < 683u), away.yz, flat < 341u);
    return dot(pair, 1.0 - 2.0 * vec2f((vec2u(bits) >> vec2u(19u, 29u)) & vec2u(1u)));
}

fn noise_nearer(key: u32, terms: u32, corner: vec3f, squares: vec2f) -> vec2f {
    let away = corner + vec3f((vec3u(stirred(terms ^ key)) >> vec3u(0u, 10u, 20u)) & vec3u(1023u)) / 1024.0;
    let square = dot(away, away);
    return vec2f(min(squares.x, square), min(squares.y, max(squares.x, square)));
}
