// Which way each frame of an impostor looks: see docs/far-levels.md.

fn signs(values: vec2f) -> vec2f {
    return select(vec2f(-1.0), vec2f(1.0), values >= vec2f(0.0));
}

// The frame at this column and row: its columns point right, up and towards its camera.
fn frame_axes(cell: vec2f, grid: f32) -> mat3x3f {
    let flat = 2.0 * cell / (grid - 1.0) - 1.0;
    let y = 1.0 - abs(flat.x) - abs(flat.y);
    let level = select(flat, signs(flat) * (1.0 - abs(flat.yx)), y < 0.0);
    let toward = normalize(vec3f(level.x, y, level.y));
    let right = select(unit(vec3f(toward.z, 0.0, -toward.x)), vec3f(1.0, 0.0, 0.0), length(level) < 1e-4);
    return mat3x3f(right, cross(toward, right), toward);
}

// The column, the row and the weight of each of the three frames round a direction.
fn frames_around(toward: vec3f, grid: f32) -> mat3x3f {
    let point = toward / dot(abs(toward), vec3f(1.0));
    let flat = select(point.xz, signs(point.xz) * (1.0 - abs(point.zx)), point.y < 0.0);
    // From the middle outwards, every cell is split along the same diagonal.
    let middle = (grid - 1.0) / 2.0;
    let outward = abs(flat) * middle;
    let inner = min(floor(outward), vec2f(middle - 1.0));
    let within = outward - inner;
    let is_outer = within.x + within.y > 1.0;
    let weights = select(within, 1.0 - within.yx, is_outer);
    let side = signs(flat);
    return mat3x3f(
        vec3f(middle + side * (inner + f32(is_outer)), 1.0 - weights.x - weights.y),
        vec3f(middle + side * (inner + vec2f(1.0, 0.0)), weights.x),
        vec3f(middle + side * (inner + vec2f(0.0, 1.0)), weights.y),
    );
}
