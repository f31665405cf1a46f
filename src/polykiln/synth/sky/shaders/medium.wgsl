// The air round a planet, in kilometres. Heights are never found as a difference of radii, which would lose metres.

var<uniform> air: Air;

// Rayleigh, Mie and ozone, as shares of their greatest.
fn air_densities(height: f32) -> vec3f {
    let falls = exp(-max(height, 0.0) / vec2f(AIR_RAYLEIGH_HEIGHT, AIR_MIE_HEIGHT));
    return vec3f(falls, max(1.0 - abs(height - AIR_OZONE_HEIGHT) / AIR_OZONE_HALF_WIDTH, 0.0));
}

fn air_extinction(densities: vec3f) -> vec3f {
    return mat3x3f(air.rayleigh, air.mie, air.ozone) * densities;
}

fn air_rayleigh_phase(cosine: f32) -> f32 {
    return 3.0 / (16.0 * PI) * (1.0 + cosine * cosine);
}

// Henyey and Greenstein's.
fn air_lobe(asymmetry: f32, cosine: f32) -> f32 {
    let spread = 1.0 + asymmetry * (asymmetry - 2.0 * cosine);
    return (1.0 - asymmetry * asymmetry) / (4.0 * PI * spread * sqrt(spread));
}

fn air_mie_phase(cosine: f32) -> f32 {
    return mix(air_lobe(AIR_BROAD_LOBE, cosine), air_lobe(AIR_NARROW_LOBE, cosine), AIR_NARROW_SHARE);
}

// Of one lobe that stands for both, where light has been scattered before.
const AIR_MIE_ASYMMETRY = AIR_BROAD_LOBE + AIR_NARROW_SHARE * (AIR_NARROW_LOBE - AIR_BROAD_LOBE);

fn air_horizon_squared(height: f32) -> f32 {
    return height * (2.0 * AIR_GROUND + height);
}

// All cosines are measured from the zenith.
fn air_horizon_cosine(height: f32) -> f32 {
    return -sqrt(air_horizon_squared(height)) / (AIR_GROUND + height);
}

// The share of the sun's disc that is above the horizon.
fn air_risen(height: f32, sun_cosine: f32) -> f32 {
    return smoothstep(-AIR_SUN_RADIUS, AIR_SUN_RADIUS, sun_cosine - air_horizon_cosine(height));
}

fn air_height_along(height: f32, cosine: f32, distance: f32) -> f32 {
    let excess = max(air_horizon_squared(height) + distance * (distance + 2.0 * (AIR_GROUND + height) * cosine), 0.0);
    return excess / (sqrt(AIR_GROUND * AIR_GROUND + excess) + AIR_GROUND);
}

fn air_distance_to_space(height: f32, cosine: f32) -> f32 {
    let rise = (AIR_GROUND + height) * cosine;
    return sqrt(max(rise * rise + (AIR_DEPTH - height) * (2.0 * AIR_GROUND + AIR_DEPTH + height), 0.0)) - rise;
}

// The part of a line of sight that lies in the air.
struct AirRay {
    start: f32, // its distance from the eye
    length: f32,
    height: f32, // at its start
    cosine: f32, // likewise
    is_grounded: bool,
}

// The angles from the nadir at which an eye sees the horizon, and the last of the air.
fn air_limits(height: f32) -> vec2f {
    let above = (height - AIR_DEPTH) * (2.0 * AIR_GROUND + AIR_DEPTH + height);
    let last = select(PI, atan2(AIR_GROUND + AIR_DEPTH, sqrt(max(above, 0.0))), above > 0.0);
    return vec2f(atan2(AIR_GROUND, sqrt(air_horizon_squared(height))), last);
}

// `heading` is the sine and the cosine of its angle from the zenith.
fn air_ray(eye_height: f32, heading: vec2f, is_grounded: bool) -> AirRay {
    var ray = AirRay(0.0, 0.0, eye_height, heading.y, is_grounded);
    if eye_height > AIR_DEPTH {
        let sine = heading.x * (AIR_GROUND + eye_height) / (AIR_GROUND + AIR_DEPTH);
        ray.height = AIR_DEPTH;
        ray.cosine = select(0.0, -sqrt(max(1.0 - sine * sine, 0.0)), heading.y < 0.0);
        ray.start = max((AIR_GROUND + AIR_DEPTH) * ray.cosine - (AIR_GROUND + eye_height) * heading.y, 0.0);
    }
    let horizon_squared = air_horizon_squared(ray.height);
    let fall = max(-(AIR_GROUND + ray.height) * ray.cosine, sqrt(horizon_squared));
    let to_ground = horizon_squared / (fall + sqrt(max(fall * fall - horizon_squared, 0.0)));
    ray.length = max(select(air_distance_to_space(ray.height, ray.cosine), to_ground, is_grounded), 1e-6);
    return ray;
}

// The sun's cosine so far along a ray, where the height is known. `nearness` is the cosine between the ray and the sun.
fn air_sun_cosine(eye_height: f32, sun_cosine: f32, nearness: f32, distance: f32, height: f32) -> f32 {
    return clamp(((AIR_GROUND + eye_height) * sun_cosine + distance * nearness) / (AIR_GROUND + height), -1.0, 1.0);
}

// Steps crowd round a ray's lowest point, where the air is thickest. This is where that lies, and the square roots of
// the lengths before and after it.
fn air_spacing(ray: AirRay) -> vec3f {
    let lowest = clamp(-(AIR_GROUND + ray.height) * ray.cosine, 0.0, ray.length);
    return vec3f(lowest, sqrt(vec2f(lowest, ray.length - lowest)));
}

fn air_distance_at(spacing: vec3f, share: f32) -> f32 {
    let root = mix(-spacing.y, spacing.z, share);
    return spacing.x + root * abs(root);
}

fn air_share_at(spacing: vec3f, distance: f32) -> f32 {
    let beyond = distance - spacing.x;
    return saturate((sign(beyond) * sqrt(abs(beyond)) + spacing.y) / (spacing.y + spacing.z));
}

// 1 - exp(-depth), which stays exact over a few metres.
fn air_opacity(depth: vec3f) -> vec3f {
    return select(1.0 - exp(-depth), depth * (1.0 - 0.5 * depth), depth < vec3f(0.01));
}

// The air between two points, as if it were even. Its colour is what it would send if it were endless, under a sun of 1.
struct AirVeil {
    broad: vec3f,
    forward: vec3f, // what is still to be multiplied by Mie's phase function, which is too sharp for a table
    extinction: vec3f,
}
