// One mip from the one before.

var finer: texture_2d<f32>;
var panorama_sampler: sampler;
var coarser: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn halve(@builtin(global_invocation_id) at: vec3u) {
    let size = textureDimensions(coarser);
    if all(at.xy < size) {
        textureStore(coarser, at.xy, textureSampleLevel(finer, panorama_sampler, (vec2f(at.xy) + 0.5) / vec2f(size), 0.0));
    }
}
