var shafts_layer: texture_storage_2d<rgba16float, write>;

@compute @workgroup_size(8, 8)
fn draw_shafts(@builtin(global_invocation_id) at: vec3u) {
    let size = (frame.size + CLOUD_SHAFT_PIXELS - 1) / CLOUD_SHAFT_PIXELS;
    if all(at.xy < size) {
        let shafts = shafts_along(normalize(ray_through((vec2f(at.xy) + 0.5) * CLOUD_SHAFT_PIXELS)), frame.environment_strength);
        textureStore(shafts_layer, at.xy, shafts[0]);
        textureStore(shafts_layer, at.xy + vec2u(size.x, 0u), shafts[1]);
        textureStore(shafts_layer, at.xy + vec2u(2u * size.x, 0u), shafts[2]);
    }
}
