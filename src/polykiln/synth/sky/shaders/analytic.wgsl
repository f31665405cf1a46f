// The air's light in closed form, with no tables.
//
// A ray that climbs through air which thins exponentially meets the air above its start, times Chapman's function. The
// light of a stretch of ray is taken at three depths of it, each where a third of what is seen has been scattered.

// For a cosine of 0 or more, where `thinness` is the radius over the scale height. Over a parabolic Earth it is
// sqrt(pi x / 2) exp(y^2) erfc(y), with y = cosine sqrt(x / 2). This form has that value and that slope at 0, and its limit.
fn air_chapman(thinness: vec2f, cosine: f32) -> vec2f {
    let lead = (PI - 2.0) / (PI - 1.0) * 0.75 * cosine;
    return 1.0 / (lead + sqrt((cosine - lead) * (cosine - lead) + 2.0 / (PI * thinness)));
}

// Of Rayleigh's and Mie's media, in kilometres at their densest.
fn air_above(height: f32, cosine: f32) -> vec2f {
    let scales = vec2f(AIR_RAYLEIGH_HEIGHT, AIR_MIE_HEIGHT);
    return scales * exp(-height / scales) * air_chapman((AIR_GROUND + height) / scales, abs(cosine));
}

// From a ray's lowest point to a point on it, and negative before it. The layer of ozone is taken for an even shell.
fn air_ozone_from(lowest: f32, along: f32) -> f32 {
    let sides = AIR_OZONE_HEIGHT + vec2f(-0.7, 0.7) * AIR_OZONE_HALF_WIDTH;
    let reaches = sqrt(max((sides - lowest) * (2.0 * AIR_GROUND + sides + lowest), vec2f()));
    return sign(along) * (clamp(abs(along), reaches.x, reaches.y) - reaches.x) / 1.4;
}

fn air_depth_along(height: f32, cosine: f32, distance: f32) -> vec3f {
    let radius = AIR_GROUND + height;
    let start = radius * cosine;
    let lowest = height - radius * cosine * cosine / (1.0 + sqrt(max(1.0 - cosine * cosine, 0.0)));
    let end_height = air_height_along(height, cosine, distance);
    let ends = air_above(height, cosine);
    let far = air_above(end_height, (start + distance) / (AIR_GROUND + end_height));
    let passes_lowest = start < 0.0 && start + distance > 0.0;
    let amounts = select(abs(ends - far), 2.0 * air_above(max(lowest, 0.0), 0.0) - ends - far, passes_lowest);
    return air_extinction(vec3f(max(amounts, vec2f()), air_ozone_from(lowest, start + distance) - air_ozone_from(lowest, start)));
}

fn air_depth_to_space(height: f32, cosine: f32) -> vec3f {
    let risen = max(cosine, air_horizon_cosine(height));
    return air_depth_along(height, risen, air_distance_to_space(height, risen));
}

// The mean radiance of light that has been scattered already. The air above scatters a share of the sun, as it is a scale
// height up. After sunset that light comes from above the planet's shadow, which rises with the square of the sun's depth.
fn air_glow(sun_cosine: f32) -> vec3f {
    let shadow = 0.5 * AIR_GROUND * pow(max(AIR_GLOW_LEAD - max(sun_cosine, -0.5), 1e-6), 2.0) * f32(sun_cosine < AIR_GLOW_LEAD);
    let lit = exp(-air_depth_to_space(AIR_GLOW_HEIGHT, max(sun_cosine, 0.0)) - AIR_GLOW_FALL * shadow / AIR_RAYLEIGH_HEIGHT);
    let overhead = air.rayleigh * AIR_RAYLEIGH_HEIGHT + 0.5 * air.mie * AIR_MIE_HEIGHT;
    return lit * overhead / (1.0 + AIR_GLOW_CROWDING * overhead) * AIR_GLOW_SHARE;
}

const AIR_GLOW_LEAD = 0.02;
const AIR_GLOW_HEIGHT = 10.0;
const AIR_GLOW_FALL = 0.9;
const AIR_GLOW_CROWDING = 2.0;
const AIR_GLOW_SHARE = 0.2;

// Half of what the air takes from the sun by Rayleigh's scattering goes down, and nearly all that haze takes.
fn air_skylight(sun_cosine: f32) -> vec3f {
    return PI * air_glow(sun_cosine) * air.gain * mix(0.7, 1.0, saturate(3.0 * sun_cosine));
}

const AIR_STRETCHES = 4;

fn air_veil_before(sight: AirSight, distance: f32) -> AirVeil {
    var ray = sight.ray;
    ray.length = clamp(distance, 1e-2, max(ray.length, 1e-2));
    let spacing = air_spacing(ray);
    let nearness = dot(sight.direction, air.toward_sun);
    var veil: AirVeil;
    var depth = vec3f();
    for (var stretch = 0; stretch < AIR_STRETCHES; stretch++) {
        let shares = pow((vec2f(0.55, 1.0) + f32(stretch)) / AIR_STRETCHES, vec2f(select(1.0, 1.7, spacing.y < spacing.z * 0.3)));
        let middle = air_distance_at(spacing, shares.x);
        let height = air_height_along(ray.height, ray.cosine, middle);
        let sun_cosine = air_sun_cosine(sight.eye_height, air.toward_sun.y, nearness, ray.start + middle, height);
        let reached = max(air_depth_along(ray.height, ray.cosine, air_distance_at(spacing, shares.y)), depth + 1e-12);
        let densities = air_densities(height);
        let weight = exp(-depth) * air_opacity(reached - depth) / air_extinction(densities);
        // The planet's shadow is softened, since one point stands for a long stretch.
        let softness = 0.002 + 0.2 * middle / AIR_GROUND;
        let risen = smoothstep(-softness, softness, sun_cosine - air_horizon_cosine(height));
        let direct = exp(-air_depth_to_space(height, sun_cosine)) * risen;
        let glow = air_glow(sun_cosine) + air.ground_color * max(sun_cosine, 0.0) * direct * (0.4 / PI);
        let rayleigh = air.rayleigh * densities.x;
        let mie = air.mie * densities.y * AIR_MIE_ALBEDO;
        veil.broad += weight * (rayleigh * direct * air_rayleigh_phase(nearness) + (rayleigh + mie) * glow);
        veil.forward += weight * mie * direct;
        depth = reached;
    }
    let scale = air.gain / air_opacity(depth);
    return AirVeil(veil.broad * scale, veil.forward * scale, depth / ray.length);
}

fn air_whole_veil(sight: AirSight) -> AirVeil {
    return air_veil_before(sight, sight.ray.length);
}
