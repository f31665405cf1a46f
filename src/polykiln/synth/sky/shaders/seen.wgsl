// What an eye sees of the air and the planet. A model gives `air_depth_to_space`, `air_skylight` and the two veils.

struct AirSight {
    direction: vec3f,
    eye_height: f32,
    nadir_angle: f32,
    limits: vec2f,
    ray: AirRay,
}

// Airglow and starlight, under a sun of 1. They are raised to about the light of a full moon, so that night can be seen.
const AIR_NIGHT_GLOW = vec3f(0.6e-6, 0.9e-6, 1.6e-6);

fn air_sight(eye_height: f32, direction: vec3f) -> AirSight {
    let heading = vec2f(length(direction.xz), direction.y);
    let nadir_angle = atan2(heading.x, select(-heading.y, 1e-20, heading.y == 0.0));
    let limits = air_limits(eye_height);
    return AirSight(direction, eye_height, nadir_angle, limits, air_ray(eye_height, heading, nadir_angle < limits.x));
}

// Of the sun's light, at any height.
fn air_transmittance(height: f32, sun_cosine: f32) -> vec3f {
    let ray = air_ray(height, vec2f(sqrt(max(1.0 - sun_cosine * sun_cosine, 0.0)), sun_cosine), false);
    return exp(-air_depth_to_space(ray.height, ray.cosine)) * air_risen(height, sun_cosine);
}

fn air_veil_color(veil: AirVeil, direction: vec3f) -> vec3f {
    // Fog scatters light so many times that its way is forgotten.
    let phase = mix(0.25 / PI, air_mie_phase(dot(direction, air.toward_sun)), min(1.0 / air.thickening, 1.0));
    return (veil.broad + veil.forward * phase + AIR_NIGHT_GLOW * air.gain) * air.sun_color;
}

struct AirBackdrop {
    added: vec3f,
    transmittance: vec3f,
}

fn air_through(veil: AirVeil, sight: AirSight, distance: f32) -> AirBackdrop {
    let depth = veil.extinction * distance;
    return AirBackdrop(air_veil_color(veil, sight.direction) * air_opacity(depth), exp(-depth));
}

// Thick haze hides the sky too, but air that is asked to be clearer than it can be leaves the sky as it is.
fn air_backdrop(sight: AirSight) -> AirBackdrop {
    let thickening = select(max(air.thickening, 1.0), air.thickening, sight.ray.is_grounded);
    return air_through(air_whole_veil(sight), sight, sight.ray.length * thickening);
}

// What lies under the planet's surface is seen through more of the same air.
fn air_haze(sight: AirSight, distance: f32) -> AirBackdrop {
    let beyond = max(distance - sight.ray.start, 0.0);
    let within = select(min(beyond, sight.ray.length), beyond, sight.ray.is_grounded);
    var veil = air_veil_before(sight, within);
    if air.thickening > 1.0 {
        // Fog has one colour whatever lies behind it, or what it hides would show as a silhouette.
        let whole = air_whole_veil(sight);
        veil.broad = mix(whole.broad, veil.broad, 1.0 / air.thickening);
        veil.forward = mix(whole.forward, veil.forward, 1.0 / air.thickening);
    }
    return air_through(veil, sight, within * air.thickening);
}

// Where a ray that is grounded ends.
fn air_planet_normal(sight: AirSight) -> vec3f {
    return normalize(sight.direction * (sight.ray.start + sight.ray.length) + vec3f(0.0, AIR_GROUND + sight.eye_height, 0.0));
}

// What white ground sends back, where clouds let that share of the sun through.
fn air_planet_light(normal: vec3f, open: f32) -> vec3f {
    let sun_cosine = dot(normal, air.toward_sun);
    let direct = exp(-air_depth_to_space(0.0, sun_cosine)) * max(sun_cosine, 0.0) * open;
    return ((direct + 0.4 * PI * AIR_NIGHT_GLOW) * air.gain + air_skylight(sun_cosine)) * air.sun_color / PI;
}

// The air and a plain planet, with no sun and no stars.
fn air_clear_sky(sight: AirSight) -> vec3f {
    let backdrop = air_backdrop(sight);
    if !sight.ray.is_grounded {
        return backdrop.added;
    }
    return backdrop.added + backdrop.transmittance * air.ground_color * air_planet_light(air_planet_normal(sight), 1.0 - air.cloud_shade);
}
