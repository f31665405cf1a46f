// The air, as effects/shaders/no_air.wgsl declares it. With adaptation, the share of the sun may pass 1.

// The scene stands on the plane that touches the planet under the camera.
fn sun_through_air(position: vec3f) -> vec3f {
    let point = position / 1000.0;
    let distance = length(point);
    let height = air_height_along(air.height, point.y / max(distance, 1e-12), distance);
    let sun_cosine = dot(normalize(point + vec3f(0.0, AIR_GROUND + air.height, 0.0)), air.toward_sun);
    return air_transmittance(height, sun_cosine) * air.gain;
}

// What lies under the planet's surface is seen through more of the same air.
fn hazed(radiance: vec3f, position: vec3f) -> vec3f {
    let sight = air_sight(air.height, unit(position));
    let beyond = max(length(position) / 1000.0 - sight.ray.start, 0.0);
    let distance = select(min(beyond, sight.ray.length), beyond, sight.ray.is_grounded);
    let veil = air_veil_before(sight, distance);
    let opacity = air_opacity(veil.extinction * distance * air.thickening);
    return mix(radiance, air_veil_color(veil, sight.direction) * frame.environment_strength, opacity);
}

fn sky_toward(direction: vec3f) -> vec3f {
    let sight = air_sight(air.height, direction);
    let backdrop = air_backdrop(sight);
    var behind: vec3f;
    if sight.ray.is_grounded {
        let open = sun_through_clouds(direction * 1000.0 * (sight.ray.start + sight.ray.length));
        behind = air.ground_color * air_planet_light(air_planet_normal(sight), open);
    } else {
        behind = air_heavens_toward(direction, length(frame.ray_across));
    }
    return backdrop.added * frame.environment_strength + backdrop.transmittance * behind;
}
