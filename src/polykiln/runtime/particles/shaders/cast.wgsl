// Draws a flock's solid particles into its map of shade. A texel holds the height of the highest, towards the sun.

var<storage, read_write> shades: array<atomic<u32>>;

@compute @workgroup_size(GROUP_SIZE)
fn cast_shade(@builtin(global_invocation_id) at: vec3u) {
    if at.x >= placing.slots {
        return;
    }
    let shown = shown_in(at.x);
    let particle = shown.particle;
    if shown.radius == 0.0 || emitters[particle.emitter].is_solid == 0u || curve_at(particle.emitter, OPACITY, shown.age / particle.life) < 0.5 {
        return;
    }
    let place = vec4f(shown.place, 1.0) * placing.shade_from_flock;
    let radius = shown.radius * length(placing.shade_from_flock[0].xyz);
    let low = max(vec2i(ceil(place.xy - radius)), vec2i());
    let high = min(vec2i(floor(place.xy + radius)), vec2i(SHADE_SIDE - 1));
    for (var y = low.y; y <= high.y; y++) {
        for (var x = low.x; x <= high.x; x++) {
            if distance(vec2f(vec2i(x, y)), place.xy) <= radius {
                // Above 0, floats are in the order of their bits.
                atomicMax(&shades[placing.first_shade + u32(y * SHADE_SIDE + x)], bitcast<u32>(max(place.z + SHADE_SIDE, 0.0)));
            }
        }
    }
}
