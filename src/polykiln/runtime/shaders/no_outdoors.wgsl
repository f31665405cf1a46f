// Stands in for terrain/shaders/outdoors.wgsl in a world that has no terrain.

fn sunlight_over_hills(position: vec3f) -> f32 {
    return 1.0;
}

fn hazed_over_terrain(radiance: vec3f, position: vec3f) -> vec3f {
    return radiance;
}
