// What lies beyond the air.

// The disc's radiance goes as this power of the cosine at the sun's surface, so that its rim is dimmer and redder.
const AIR_LIMB_POWERS = vec3f(0.41, 0.5, 0.64);

fn air_heavens_toward(direction: vec3f, pixel_angle: f32) -> vec3f {
    let angle = distance(direction, air.toward_sun);
    let covered = saturate((AIR_SUN_RADIUS - angle) / pixel_angle + 0.5);
    let radius = min(angle / AIR_SUN_RADIUS, 0.98);
    let darkening = pow(vec3f(1.0 - radius * radius), 0.5 * AIR_LIMB_POWERS) * (1.0 + 0.5 * AIR_LIMB_POWERS);
    return air.sun_color * air.gain * covered * darkening / (PI * AIR_SUN_RADIUS * AIR_SUN_RADIUS);
}
