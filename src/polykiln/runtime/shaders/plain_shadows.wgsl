// Stands in for clusters/shaders/shadows.wgsl in a world that has no clusters.

fn shadow_tap(uv: vec2f, cascade: u32, nearness: f32) -> f32 {
    return textureSampleCompareLevel(shadow_maps, shadow_sampler, uv, cascade, nearness);
}
