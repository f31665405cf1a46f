var<uniform> props: Props;

// In metres over the highest swash. Water with this much land above it is in a cave.
const CAVE_ROOF = vec2f(0.5, 1.5);

// What the water and its foam send back of the scene's lamps.
fn lamplight(ripples: Ripples, view: vec3f) -> vec3f {
    let roofed = smoothstep(CAVE_ROOF.x, CAVE_ROOF.y, -ripples.depth - 0.2 * sea.significant_height);
    var radiance = vec3f();
    for (var number = 0u; number < frame.lamp_count; number++) {
        let lamp = props.lamps[number];
        let toward = lamp.position - ripples.position;
        let cone = smoothstep(lamp.outer_cosine, lamp.inner_cosine, -dot(unit(toward), lamp.direction));
        let matt = mix(sea.color, vec3f(FOAM_ALBEDO), ripples.foam) * saturate(dot(ripples.normal, unit(toward))) / PI;
        let glossy = glitter(ripples, view, unit(toward)) * (1.0 - ripples.foam);
        let reached = select(1.0, roofed, ((sea.buried_lamps[number / 32u] >> (number % 32u)) & 1u) == 1u);
        radiance += (matt + glossy) * lamp.color * cone * reached / max(dot(toward, toward), 1e-12);
    }
    return radiance;
}
