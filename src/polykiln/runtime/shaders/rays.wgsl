// It advances one unit in depth.
fn ray_through(point: vec2f) -> vec3f {
    return frame.ray_corner + point.x * frame.ray_across + point.y * frame.ray_down;
}
