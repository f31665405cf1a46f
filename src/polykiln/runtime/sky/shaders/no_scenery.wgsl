// Stands in for scenery.wgsl in a sky that has no atlas.

fn air_stars(direction: vec3f, pixel_angle: f32) -> vec3f {
    return vec3f();
}

fn air_planet_color(sight: AirSight, normal: vec3f, pixel_angle: f32) -> vec3f {
    return air.ground_color;
}
