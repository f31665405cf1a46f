// Stands in for the clouds' shaders in a world that has none.

fn sun_through_clouds(position: vec3f) -> f32 {
    return 1.0;
}

// What a pixel shows of light, already hazed, that comes from so far away. It is affine in `radiance`.
fn behind_clouds(radiance: vec3f, pixel: vec2u, distance: f32) -> vec3f {
    return radiance;
}

// What the clear sky's light becomes just above the planet's last pixel, which fades into it.
fn over_horizon(radiance: vec3f, direction: vec3f) -> vec3f {
    return radiance;
}
