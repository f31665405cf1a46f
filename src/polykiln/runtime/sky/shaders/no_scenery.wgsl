// Stands in for scenery.wgsl in a sky that has no atlas.

fn air_stars(direction: vec3f, pixel_angle: f32) -> vec3f {
    return vec3f();
}

fn air_planet_face(sight: AirSight, normal: vec3f, pixel_angle: f32) -> AirFace {
    return AirFace(air.ground_color, AIR_PLAIN_ROUGHNESS, f32(air.is_plain));
}
