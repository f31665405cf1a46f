// A relief that is known exactly. tests/terrain_meshes.py has the same on the CPU.

const RIPPLE_HEIGHT = 0.04;
const RIPPLE_LENGTH = 0.5;

fn ripple_share(distance: f32) -> f32 {
    return saturate(2.0 - distance / 15.0);
}

fn ground_relief(point: vec2i, distance: f32) -> f32 {
    let waves = sin(2.0 * PI * fract(vec2f(point) * ground.step_size / RIPPLE_LENGTH));
    return RIPPLE_HEIGHT * ripple_share(distance) * waves.x * waves.y;
}

fn relief_error(distance: f32, spacing: f32) -> f32 {
    let turn = 2.0 * PI * spacing / RIPPLE_LENGTH;
    return RIPPLE_HEIGHT * ripple_share(distance) * min(turn * turn / 2.0, 2.0);
}
