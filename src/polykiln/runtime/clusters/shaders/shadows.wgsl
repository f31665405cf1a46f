var<storage, read> canvas: array<u32>;

// As a comparing sampler would, of the cascade's map and of what compute has drawn for it.
fn shadow_tap(uv: vec2f, cascade: u32, nearness: f32) -> f32 {
    let place = clamp(uv * SHADOW_SIDE - 0.5, vec2f(), vec2f(SHADOW_SIDE - 1.001));
    let first = shadow_index(cascade, vec2u(place));
    let drawn = textureGatherCompare(shadow_maps, shadow_sampler, (floor(place) + 1.0) / SHADOW_SIDE, cascade, nearness);
    let others = vec4u(canvas[first + SHADOW_SIDE], canvas[first + SHADOW_SIDE + 1u], canvas[first + 1u], canvas[first]);
    let lit = select(vec4f(), drawn, vec4f(nearness) >= bitcast<vec4f>(others));
    let rest = fract(place);
    return mix(mix(lit.w, lit.z, rest.x), mix(lit.x, lit.y, rest.x), rest.y);
}
