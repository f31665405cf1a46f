// Gathers light along a ray, under a sun of 1.

var depths: texture_2d<f32>;
var bounces: texture_2d_array<f32>;
var table_sampler: sampler;

fn table_uv(place: vec2f, size: vec2f) -> vec2f {
    return (0.5 + place * (size - 1.0)) / size;
}

fn direct_light(height: f32, sun_cosine: f32) -> vec3f {
    let uv = table_uv(air_depth_place(height, sun_cosine), vec2f(AIR_DEPTH_COLUMNS, AIR_DEPTH_ROWS));
    return exp(-textureSampleLevel(depths, table_sampler, uv, 0.0).rgb) * air_risen(height, sun_cosine);
}

// The layers of `bounces`, which describe the light that has been scattered already. Its mean is held as a logarithm,
// and the rest are shares of that mean.
const MEAN = 0;
const UPWARD = 1; // the mean of a direction's Y
const SUNWARD = 2; // of its level part towards the sun
const POLAR = 3; // of Legendre's second polynomial of its Y
const TILTED = 4; // of the product of its Y and its sunward part
const LENGTHWISE = 5; // of its sunward part squared, less its sideways part squared
const FALLING = 6; // of its Y where that is positive

// Of a direction's sunward part and its Y.
fn second_harmonics(heading: vec2f) -> vec3f {
    let squares = heading * heading;
    return vec3f(1.5 * squares.y - 0.5, heading.x * heading.y, 2.0 * squares.x + squares.y - 1.0);
}

fn bounce_uv(height: f32, sun_cosine: f32) -> vec2f {
    return table_uv(vec2f(air_dusk_place(sun_cosine), sqrt(saturate(height / AIR_DEPTH))), vec2f(AIR_BOUNCE_COLUMNS, AIR_BOUNCE_ROWS));
}

fn bounce(uv: vec2f, layer: i32) -> vec3f {
    return textureSampleLevel(bounces, table_sampler, uv, layer, 0.0).rgb;
}

fn skylight_on_ground(sun_cosine: f32) -> vec3f {
    let uv = bounce_uv(0.0, sun_cosine);
    return 4.0 * PI * exp2(bounce(uv, MEAN)) * bounce(uv, FALLING);
}

struct Sight {
    ray: AirRay,
    eye_height: f32,
    sun_cosine: f32, // at the eye
    nearness: f32, // the cosine between the ray and the sun
}

struct Gathered {
    broad: vec3f,
    forward: vec3f,
    depth: vec3f,
}

fn marched(before: Gathered, sight: Sight, near: f32, far: f32) -> Gathered {
    let ray = sight.ray;
    let middle = 0.5 * (near + far);
    let height = min(air_height_along(ray.height, ray.cosine, middle), AIR_DEPTH);
    let cosine = ((AIR_GROUND + ray.height) * ray.cosine + middle) / (AIR_GROUND + height);
    let sun_cosine = air_sun_cosine(sight.eye_height, sight.sun_cosine, sight.nearness, ray.start + middle, height);
    let densities = air_densities(height);
    let extinction = air_extinction(densities);
    let rayleigh = air.rayleigh * densities.x;
    let mie = air.mie * densities.y * AIR_MIE_ALBEDO;
    let direct = direct_light(height, sun_cosine);

    // Each phase function keeps its own share of each spherical harmonic. Rayleigh's has none of the first, and a tenth of the second.
    let uv = bounce_uv(height, sun_cosine);
    let level = clamp((sight.nearness - cosine * sun_cosine) * inverseSqrt(max(1.0 - sun_cosine * sun_cosine, 1e-4)), -1.0, 1.0);
    let first = 3.0 * (bounce(uv, UPWARD) * cosine + bounce(uv, SUNWARD) * level);
    let squares = second_harmonics(vec2f(level, cosine)) * vec3f(1.0, 3.0, 0.75);
    let second = 5.0 * (mat3x3f(bounce(uv, POLAR), bounce(uv, TILTED), bounce(uv, LENGTHWISE)) * squares);
    let by_haze = max(1.0 + AIR_MIE_ASYMMETRY * (first + AIR_MIE_ASYMMETRY * second), vec3f(0.1));
    let diffuse = exp2(bounce(uv, MEAN)) * (rayleigh * (1.0 + 0.1 * second) + mie * by_haze);

    let depth = extinction * (far - near);
    let weight = exp(-before.depth) * air_opacity(depth) / extinction;
    return Gathered(
        before.broad + weight * (rayleigh * direct * air_rayleigh_phase(sight.nearness) + diffuse),
        before.forward + weight * mie * direct,
        before.depth + depth,
    );
}
