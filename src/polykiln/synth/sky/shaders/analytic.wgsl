// The air's light in closed form, with no tables.
//
// Where air thins exponentially, the optical depths to the eye and to the sun are both linear in the amount of air that a
// ray has passed. So the light that is scattered once is the ray's own depth times the mean of an exponential. On a round
// planet that holds if the depths come from Chapman's function, and the sun is taken as it stands where most is scattered.

// Over a parabolic Earth that function is sqrt(pi x / 2) exp(y^2) erfc(y), where x is the radius over the scale height
// and y = cosine sqrt(x / 2). This form has the same value at the horizon, and the same limit of 1 / cosine.
fn air_chapman(thinness: vec2f, cosine: f32) -> vec2f {
    // It makes the slope at the horizon right too.
    let lead = 2.0 / PI * cosine;
    return 1.0 / (lead + sqrt((cosine - lead) * (cosine - lead) + 2.0 / (PI * thinness)));
}

// Of Rayleigh's and Mie's media along a ray that climbs, in kilometres at their densest.
fn air_above(height: f32, cosine: f32) -> vec2f {
    let scales = vec2f(AIR_RAYLEIGH_HEIGHT, AIR_MIE_HEIGHT);
    return scales * exp(-height / scales) * air_chapman((AIR_GROUND + height) / scales, abs(cosine));
}

fn air_lowest(height: f32, cosine: f32) -> f32 {
    return height - (AIR_GROUND + height) * cosine * cosine / (1.0 + sqrt(max(1.0 - cosine * cosine, 0.0)));
}

// Between two distances from a ray's lowest point. The layer is taken for an even shell with the same spread.
fn air_ozone_between(lowest: f32, ends: vec2f) -> f32 {
    let half = sqrt(0.5);
    let sides = AIR_OZONE_HEIGHT + vec2f(-half, half) * AIR_OZONE_HALF_WIDTH;
    let reaches = sqrt(max((sides - lowest) * (2.0 * AIR_GROUND + sides + lowest), vec2f()));
    return dot(sign(ends) * (clamp(abs(ends), reaches.xx, reaches.yy) - reaches.x), vec2f(-half, half));
}

// The ray may pass through the planet, as if the air went on thickening there. That makes a soft shadow of it.
fn air_toward_space(height: f32, cosine: f32) -> vec2f {
    let above = air_above(height, cosine);
    if cosine >= 0.0 {
        return above;
    }
    let scales = vec2f(AIR_RAYLEIGH_HEIGHT, AIR_MIE_HEIGHT);
    let level = scales * exp(min(-air_lowest(height, cosine) / scales, vec2f(40.0))) * sqrt(0.5 * PI * (AIR_GROUND + height) / scales);
    return 2.0 * level - above;
}

fn air_ozone_toward_space(height: f32, cosine: f32) -> f32 {
    return air_ozone_between(air_lowest(height, cosine), vec2f((AIR_GROUND + height) * cosine, 2.0 * AIR_GROUND));
}

fn air_depth_to_space(height: f32, cosine: f32) -> vec3f {
    let risen = max(cosine, air_horizon_cosine(height));
    return air_extinction(vec3f(air_toward_space(height, risen), air_ozone_toward_space(height, risen)));
}

// The mean of exp(-depth), as the depth goes evenly from one to the other.
fn air_mean_clearness(first: vec3f, last: vec3f) -> vec3f {
    let gap = max(abs(last - first), vec3f(1e-6));
    return exp(-min(first, last)) * air_opacity(gap) / gap;
}

// What ozone leaves of the sunlight that air scatters. After sunset, all of that has passed about a scale height up.
fn air_under_ozone(sun_cosine: f32) -> vec3f {
    let lowest = air_lowest(AIR_RAYLEIGH_HEIGHT, max(sun_cosine, 0.0));
    return exp(-air.ozone * air_ozone_between(lowest, vec2f(AIR_GROUND * sun_cosine, 2.0 * AIR_GROUND)));
}

// The glow's share of what is scattered overhead, at sunset and by day. Both are fitted to a path tracer.
const AIR_GLOW_SHARES = vec2f(0.11, 0.18);

// The mean radiance of the sky, which is scattered again.
fn air_glow(cosine: f32) -> vec3f {
    let lit = air_mean_clearness(air.rayleigh * air_toward_space(0.0, cosine).x, vec3f()) * air_under_ozone(cosine);
    let overhead = air.rayleigh * AIR_RAYLEIGH_HEIGHT + 0.3 * air.mie * AIR_MIE_HEIGHT;
    return mix(AIR_GLOW_SHARES.x, AIR_GLOW_SHARES.y, saturate(6.0 * cosine)) * lit * overhead / (1.0 + overhead);
}

// Haze sends on most of what it takes from a high sun.
fn air_skylight(sun_cosine: f32) -> vec3f {
    let by_haze = air_opacity(air.mie * AIR_MIE_HEIGHT / max(sun_cosine, 0.05)) * max(sun_cosine, 0.0);
    return (PI * air_glow(sun_cosine) + 0.6 * by_haze * saturate(4.0 * sun_cosine)) * air.gain;
}

// Of a part of the ray that only sinks or only climbs, between two distances. Here `extinction` is its whole depth.
fn air_leg(sight: AirSight, ends: vec2f) -> AirVeil {
    let ray = sight.ray;
    let along = (AIR_GROUND + ray.height) * ray.cosine + ends;
    let heights = vec2f(air_height_along(ray.height, ray.cosine, ends.x), air_height_along(ray.height, ray.cosine, ends.y));
    let cosines = along / (AIR_GROUND + heights);
    let amounts = abs(air_above(heights.x, cosines.x) - air_above(heights.y, cosines.y));
    var ozone = vec3f();
    if max(heights.x, heights.y) > AIR_OZONE_HEIGHT - AIR_OZONE_HALF_WIDTH {
        ozone = air.ozone * air_ozone_between(air_lowest(ray.height, ray.cosine), along);
    }
    let rayleigh = air.rayleigh * amounts.x;
    let mie = air.mie * amounts.y;
    let depth = rayleigh + mie + 1e-12;

    // Most is scattered within a scale height of the low end, or of the planet's shadow, unless the air hides that.
    let climbs = along.x + along.y > 0.0;
    let low = select(vec3f(ends.y, heights.y, -along.y), vec3f(ends.x, heights.x, along.x), climbs);
    let nearness = dot(sight.direction, air.toward_sun);
    let low_cosine = air_sun_cosine(sight.eye_height, air.toward_sun.y, nearness, ray.start + low.x, low.y);
    let rise = AIR_RAYLEIGH_HEIGHT - air_lowest(0.0, min(low_cosine, 0.0));
    let reach = min(sqrt(low.z * low.z + 2.0 * AIR_GROUND * rise) - low.z, 0.5 * (ends.y - ends.x));
    let cosine = clamp(low_cosine + select(-reach, reach / (1.0 + 0.25 * depth.g), climbs) * nearness / AIR_GROUND, -1.0, 1.0);

    // Haze lies too low to shade the air, except along rays that stay in it.
    let shading = mat2x3f(air.rayleigh, air.mie * saturate(2.0 * mie.g / depth.g - 0.4) * smoothstep(-0.02, 0.0, cosine));
    let first = shading * air_toward_space(heights.x, cosine);
    let last = shading * air_toward_space(heights.y, cosine) + depth;
    let once = rayleigh * air_mean_clearness(first, last) * air_under_ozone(cosine) * air_rayleigh_phase(nearness);
    let haze_height = low.y + 0.5 * min(abs(heights.y - heights.x), AIR_MIE_HEIGHT);
    let direct = exp(-air_depth_to_space(haze_height, low_cosine)) * air_risen(haze_height, low_cosine);
    let diffuse = air_glow(low_cosine) + air.ground_color * max(low_cosine, 0.0) * direct * (0.5 / PI);
    // The ozone lies above nearly all that scatters.
    let seen = select(exp(-ozone), vec3f(1.0), climbs);
    let forward = AIR_MIE_ALBEDO * mie * direct * air_mean_clearness(select(0.6 * rayleigh, vec3f(), climbs), depth);
    return AirVeil((once + diffuse * air_opacity(depth)) * seen, forward * seen, depth + ozone);
}

// In kilometres. Over less, a difference of depths would be all rounding.
const AIR_SHORTEST = 0.1;

fn air_veil_before(sight: AirSight, distance: f32) -> AirVeil {
    let reach = max(min(distance, sight.ray.length), AIR_SHORTEST);
    let lowest = -(AIR_GROUND + sight.ray.height) * sight.ray.cosine;
    var ends = vec2f(0.0, select(reach, lowest, lowest > AIR_SHORTEST && lowest < reach - AIR_SHORTEST));
    var sum: AirVeil;
    while ends.x < reach {
        let leg = air_leg(sight, ends);
        let clear = exp(-sum.extinction);
        sum = AirVeil(sum.broad + clear * leg.broad, sum.forward + clear * leg.forward, sum.extinction + leg.extinction);
        ends = vec2f(ends.y, reach);
    }
    let scale = air.gain / air_opacity(sum.extinction);
    return AirVeil(sum.broad * scale, sum.forward * scale, sum.extinction / reach);
}

fn air_whole_veil(sight: AirSight) -> AirVeil {
    return air_veil_before(sight, sight.ray.length);
}
