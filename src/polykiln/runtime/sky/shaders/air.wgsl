// The air, as effects/shaders/no_air.wgsl declares it. With adaptation, the share of the sun may pass 1.

// The scene stands on the plane that touches the planet under the camera.
fn sun_through_air(position: vec3f) -> vec3f {
    let point = position / 1000.0;
    let distance = length(point);
    let height = air_height_along(air.height, point.y / max(distance, 1e-12), distance);
    let sun_cosine = dot(normalize(point + vec3f(0.0, AIR_GROUND + air.height, 0.0)), air.toward_sun);
    return air_transmittance(height, sun_cosine) * air.gain;
}

fn hazed(radiance: vec3f, position: vec3f) -> vec3f {
    return air_hazed(radiance, position, frame.environment_strength);
}

fn air_hazed(radiance: vec3f, position: vec3f, strength: f32) -> vec3f {
    let haze = air_haze(air_sight(air.height, unit(position)), length(position) / 1000.0);
    return radiance * haze.transmittance + haze.added * strength;
}

// The disc's radiance goes as a power of the cosine at the sun's surface, so that its rim is dimmer and redder.
fn air_sun_disc(direction: vec3f, pixel_angle: f32) -> vec3f {
    let angle = distance(direction, air.toward_sun);
    let covered = saturate((AIR_SUN_RADIUS - angle) / pixel_angle + 0.5);
    let radius = min(angle / AIR_SUN_RADIUS, 0.98);
    let powers = 0.5 * vec3f(AIR_LIMB_RED, AIR_LIMB_GREEN, AIR_LIMB_BLUE);
    return covered * pow(vec3f(1.0 - radius * radius), powers) * (1.0 + powers) / (PI * AIR_SUN_RADIUS * AIR_SUN_RADIUS);
}

struct AirFace {
    color: vec3f,
    roughness: f32,
    sheen: f32,
}

// That of a scene's ground, from which a plain planet carries on.
const AIR_PLAIN_ROUGHNESS = 0.9;

// Of the sun that clouds stop, the share that still reaches the ground, scattered.
const AIR_CLOUDS_PASS = 0.25;
// In kilometres. Between these the camera's own sky ceases to be like the ground's.
const AIR_OWN_SKY = vec2f(2.0, 8.0);

// Under clouds the planet is lit as the scene's own ground is, so that they meet without an edge.
fn air_planet_ambient(normal: vec3f, skylight: vec3f) -> vec3f {
    let estimate = air_planet_light(normal, AIR_CLOUDS_PASS * air.cloud_shade) * frame.environment_strength;
    return mix(skylight, estimate, select(1.0, smoothstep(AIR_OWN_SKY.x, AIR_OWN_SKY.y, air.height), air.cloud_shade > 0.0));
}

fn air_planet_shaded(face: AirFace, normal: vec3f, view: vec3f, open: f32, ambient: vec3f) -> vec3f {
    let halfway = unit(view + air.toward_sun);
    let sun_cosine = saturate(dot(normal, air.toward_sun));
    let width = face.roughness * face.roughness;
    let fresnel = face.sheen * mix(0.04, 1.0, pow(saturate(1.0 - dot(view, halfway)), 5.0));
    let glossy = distribution(saturate(dot(normal, halfway)), width) * masking(sun_cosine, max(dot(normal, view), 1e-3), width);
    let direct = exp(-air_depth_to_space(0.0, sun_cosine)) * sun_cosine * open * air.gain * air.sun_color;
    return face.color * ambient + mix(face.color / PI, vec3f(glossy), fresnel) * direct;
}

// Below this gain, no star would show.
const AIR_STARRY_GAIN = 30.0;

fn sky_toward(direction: vec3f, skylight: vec3f) -> vec3f {
    let sight = air_sight(air.height, direction);
    let pixel_angle = length(frame.ray_across);
    var behind: vec3f;
    if sight.ray.is_grounded {
        let normal = air_planet_normal(sight);
        let open = sun_through_clouds(direction * 1000.0 * (sight.ray.start + sight.ray.length));
        behind = air_planet_shaded(air_planet_face(sight, normal, pixel_angle), normal, -direction, open, air_planet_ambient(normal, skylight));
    } else {
        behind = air_sun_disc(direction, pixel_angle);
        if air.gain > AIR_STARRY_GAIN {
            behind += air_stars(direction, pixel_angle);
        }
        behind *= air.sun_color * air.gain;
    }
    let backdrop = air_backdrop(sight);
    let radiance = backdrop.added * frame.environment_strength + backdrop.transmittance * behind;
    // The planet's last pixel fades into the sky above it, or the horizon would show steps.
    let covered = (sight.limits.x - sight.nadir_angle) / pixel_angle;
    if !sight.ray.is_grounded || covered >= 1.0 {
        return radiance;
    }
    let grazing = air_ray(air.height, vec2f(sin(sight.limits.x), -cos(sight.limits.x)), false);
    let above = air_backdrop(AirSight(direction, air.height, sight.limits.x, sight.limits, grazing));
    return mix(over_horizon(above.added * frame.environment_strength, direction), radiance, covered);
}
