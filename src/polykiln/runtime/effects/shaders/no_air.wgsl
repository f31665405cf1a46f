// Stands in for the sky's shaders in a world that has none. Positions are relative to the camera.

// The share of the sun's light that the air lets through to a point.
fn sun_through_air(position: vec3f) -> vec3f {
    return vec3f(1.0);
}

// What reaches the camera of light that leaves a point, with all that the air adds. It is affine in `radiance`.
fn hazed(radiance: vec3f, position: vec3f) -> vec3f {
    return hazed_over_terrain(radiance, position);
}

// With the sun's disc, and no clouds. `skylight` is what white, level ground sends back of the scene's environment.
fn sky_toward(direction: vec3f, skylight: vec3f) -> vec3f {
    return radiance_from(direction, 0.0);
}
