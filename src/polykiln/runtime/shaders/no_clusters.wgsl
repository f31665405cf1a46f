// Stands in for clusters/shaders/corners.wgsl in a world that has none.

fn scanned_nearness(pixel: vec2u, sample: u32) -> f32 {
    return 0.0;
}

fn scanned_fragment(pixel: vec2u, sample: u32) -> vec2u {
    return vec2u();
}

fn with_cluster(record: Record, address: u32) -> Record {
    return record;
}

fn cluster_corners(record: Record, address: u32) -> array<Vertex, 3> {
    return array<Vertex, 3>();
}

fn is_billboard(address: u32) -> bool {
    return false;
}

fn billboard_surface(record: Record, name: u32, point: vec2f) -> Surface {
    return Surface();
}

fn is_plant(record: u32) -> bool {
    return false;
}

fn is_foliage(record: Record) -> bool {
    return false;
}

fn tint_of(record: Record) -> vec3f {
    return vec3f(1.0);
}
