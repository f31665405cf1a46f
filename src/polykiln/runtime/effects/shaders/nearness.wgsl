// Gathers the depths of both rasterisers into one texture, so that effects need neither's bindings.

var<uniform> frame: Frame;
var gathered: texture_storage_2d<rgba32uint, write>;

@compute @workgroup_size(8, 8)
fn gather(@builtin(global_invocation_id) at: vec3u) {
    if all(at.xy < frame.size) {
        let samples = vec4f(nearness_at(at.xy, 0u), nearness_at(at.xy, 1u), nearness_at(at.xy, 2u), nearness_at(at.xy, 3u));
        textureStore(gathered, at.xy, bitcast<vec4u>(samples));
    }
}
