var<uniform> props: Props;

// What a white particle sends to the camera of the scene's lamps, as a mean over its disc.
fn lamplight(position: vec3f, radius: f32, is_solid: bool) -> vec3f {
    var radiance = vec3f();
    for (var number = 0u; number < frame.lamp_count; number++) {
        let lamp = props.lamps[number];
        let toward = lamp.position - position;
        let cone = smoothstep(lamp.outer_cosine, lamp.inner_cosine, -dot(unit(toward), lamp.direction));
        let cosine = dot(unit(-position), unit(toward));
        // A lamp inside a particle lights it as one on its surface would.
        let square = max(dot(toward, toward), radius * radius);
        radiance += select(scattered(cosine), from_sphere(cosine), is_solid) * lamp.color * cone / square;
    }
    return radiance;
}
