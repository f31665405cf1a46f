var finer: texture_2d_array<f32>;
var coarser: texture_storage_2d_array<rgba8unorm, write>;
var<storage, read> layers: array<Halving>;

@compute @workgroup_size(8, 8)
fn halve(@builtin(global_invocation_id) at: vec3u) {
    if any(at.xy >= textureDimensions(coarser)) {
        return;
    }
    let is_color = layers[at.z].is_color == 1u;
    var sum = vec4f();
    for (var corner = 0u; corner < 4u; corner++) {
        let texel = textureLoad(finer, 2u * at.xy + vec2u(corner & 1u, corner >> 1u), at.z, 0);
        sum += vec4f(select(texel.rgb, linear_from_srgb(texel.rgb), is_color), texel.a) / 4.0;
    }
    textureStore(coarser, at.xy, at.z, vec4f(select(sum.rgb, srgb_from_linear(sum.rgb), is_color), sum.a));
}
