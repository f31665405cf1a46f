var<uniform> props: Props;

// What the water and its foam send back of the scene's lamps.
fn lamplight(ripples: Ripples, view: vec3f) -> vec3f {
    var radiance = vec3f();
    for (var number = 0u; number < frame.lamp_count; number++) {
        let lamp = props.lamps[number];
        let toward = lamp.position - ripples.position;
        let cone = smoothstep(lamp.outer_cosine, lamp.inner_cosine, -dot(unit(toward), lamp.direction));
        let matt = mix(sea.color, vec3f(FOAM_ALBEDO), ripples.foam) * saturate(dot(ripples.normal, unit(toward))) / PI;
        let glossy = glitter(ripples, view, unit(toward)) * (1.0 - ripples.foam);
        radiance += (matt + glossy) * lamp.color * cone / max(dot(toward, toward), 1e-12);
    }
    return radiance;
}
