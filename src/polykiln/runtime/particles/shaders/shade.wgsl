// The share of the sun that a flock's solid particles let through.

var<storage, read> shades: array<f32>;

// Under a tent of four texels a side. A particle shades only what lies further behind it than `clearance`, in texels.
fn past_particles(first: u32, place: vec3f, clearance: f32) -> f32 {
    if any(place.xy < vec2f(1.0)) || any(place.xy >= vec2f(SHADE_SIDE - 2)) {
        return 1.0;
    }
    var hidden = 0.0;
    for (var tap = 0u; tap < 16u; tap++) {
        let texel = vec2u(place.xy) + vec2u(tap % 4u, tap / 4u) - 1u;
        let weights = 0.5 - abs(vec2f(texel) - place.xy) / 4.0;
        let top = shades[first + texel.y * SHADE_SIDE + texel.x];
        hidden += weights.x * weights.y * f32(top > 0.0) * saturate((top - SHADE_SIDE - place.z - clearance) / 2.0);
    }
    return saturate(1.0 - hidden);
}
