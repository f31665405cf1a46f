// What a ray from the camera shows of the clouds, under the scene's sun, sky and haze.

struct Traced {
    color: vec4f,  // the light that they add, and the share that they leave of what is behind
    distances: vec3f,
}

// Diffusion lets about 1 / (1 + this x optical depth) of the sun through a deck, which is seldom as deep as its layer.
const DECK_DIMMING = 0.07;
// So much of that is added to the light from below, as the octaves alone give a deck about half of its due.
const DECK_GLOW = 1.2;

// From the clear sky's own tables, so that no cloud is lit by a picture of clouds, nor by where the camera is.
fn illumination(direction: vec3f, strength: f32) -> Illumination {
    let up = vec3f(0.0, 1.0, 0.0);
    // Much of what comes from below is haze, which has none of the ground's hue.
    let albedo = mix(air.ground_color, vec3f(dot(air.ground_color, vec3f(1.0 / 3.0))), 0.6);
    let ground = albedo * air_planet_light(up, 1.0 - 0.75 * layer.coverage);
    let sky = air_planet_light(up, 0.0);
    let diffused = layer.coverage * layer.coverage * min(DECK_GLOW / (1.0 + DECK_DIMMING * layer.density * layer.thickness), 0.6);
    return Illumination(octave_phases(dot(direction, frame.toward_sun)), strength * sky, strength * ground + air_planet_light(up, diffused) - sky);
}

// `strength` scales the light of the sky, the ground and the haze.
fn trace(direction: vec3f, span: vec2f, reach: f32, pixel_angle: f32, jitter: f32, strength: f32) -> Traced {
    if span.y <= span.x {
        return Traced(vec4f(0.0, 0.0, 0.0, 1.0), vec3f(FARTHEST_CLOUD));
    }
    let marched = march(direction, span, reach, pixel_angle, jitter, illumination(direction, strength));
    let opacity = 1.0 - marched.transmittance;
    let seen = air_hazed(marched.radiance / max(opacity, 1e-4), direction * marched.distances.y, strength);
    return Traced(vec4f(min(seen * opacity, vec3f(6e4)), marched.transmittance), marched.distances);
}

// From 0 to 1, and far apart at neighbouring pixels: multiples of the plastic number's inverse powers.
fn jitter_at(pixel: vec2u) -> f32 {
    return fract(dot(vec2f(pixel % 256u), vec2f(0.7548777, 0.5698403)));
}
