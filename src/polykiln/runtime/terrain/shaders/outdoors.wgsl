// What a terrain does to all that is in its scene: its hills' shadows, and under a panorama its haze.

var<uniform> outdoors: Outdoors;

// Of the spacing of the map of shade. The ground itself may lie about so far below that map's heights.
const SHADE_SOFTNESS = 0.25;

fn sunlight_over_hills(position: vec3f) -> f32 {
    let point = ground_point(position);
    if outdoors.shade_size.x == 0u || any(point < vec2i()) || any(point > ground.end) {
        return 1.0;
    }
    let place = min(vec2f(point) / f32(1u << outdoors.shade_bits), vec2f(outdoors.shade_size) - 1.001);
    let first = outdoors.first_shade + u32(place.y) * outdoors.shade_size.x + u32(place.x);
    let below = first + outdoors.shade_size.x;
    let sides = mix(vec2f(ground_float(first), ground_float(first + 1u)), vec2f(ground_float(below), ground_float(below + 1u)), fract(place.y));
    let softness = SHADE_SOFTNESS * f32(1u << outdoors.shade_bits) * ground.step_size.x * max(frame.toward_sun.y, 0.1);
    return smoothstep(-2.0 * softness, 0.0, ground_height_of(position) - mix(sides.x, sides.y, fract(place.x)));
}

// Blue is scattered most.
const HAZE_SHARES = vec3f(0.72, 1.0, 1.45);
const HAZE_HEIGHT = 2500.0;

fn hazed_over_terrain(radiance: vec3f, position: vec3f) -> vec3f {
    let heights = max(ground_height_of(vec3f()) + vec2f(0.0, position.y) - outdoors.haze_floor, vec2f()) / HAZE_HEIGHT;
    let rise = max(abs(heights.y - heights.x), 1e-3);
    let density = exp(-min(heights.x, heights.y)) * (1.0 - exp(-rise)) / rise;
    let clear = exp(-outdoors.haze_per_metre * density * length(position) * HAZE_SHARES);
    let level = unit(vec3f(position.x, 0.0, position.z + 1e-6));
    return mix(radiance_from(level, 0.0), radiance, clear);
}
