// Halves a level, through a filter wide enough that its slopes are smooth.

var finer: texture_2d_array<f32>;
var smooth_sampler: sampler;
var coarser: texture_storage_2d_array<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn blur(@builtin(global_invocation_id) at: vec3u) {
    let size = textureDimensions(coarser);
    if all(at.xy < size) {
        var sum = vec4f();
        for (var corner = 0u; corner < 4u; corner++) {
            let place = vec2f(at.xy + vec2u(corner & 1u, corner >> 1u));
            sum += textureSampleLevel(finer, smooth_sampler, place / vec2f(size), at.z, 0.0);
        }
        textureStore(coarser, at.xy, at.z, 0.25 * sum);
    }
}
