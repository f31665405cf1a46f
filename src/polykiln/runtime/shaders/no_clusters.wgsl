// Stands in for clusters/shaders/corners.wgsl in a world that has none.

fn scanned_nearness(pixel: vec2u, sample: u32) -> f32 {
    return 0.0;
}

fn scanned_fragment(pixel: vec2u, sample: u32) -> vec2u {
    return vec2u();
}

fn shadow_tap(uv: vec2f, cascade: u32, nearness: f32) -> f32 {
    return textureSampleCompareLevel(shadow_maps, shadow_sampler, uv, cascade, nearness);
}

fn with_cluster(record: Record, address: u32) -> Record {
    return record;
}

fn cluster_corners(record: Record, address: u32) -> array<Vertex, 3> {
    return array<Vertex, 3>();
}
