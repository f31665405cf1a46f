fn ground_relief(point: vec2i, distance: f32) -> f32 {
    return 0.0;
}

fn relief_error(distance: f32, spacing: f32) -> f32 {
    return 0.0;
}
