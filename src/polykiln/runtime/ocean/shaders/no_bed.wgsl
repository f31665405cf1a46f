// Stands in for bed.wgsl in a world that has no terrain.

const HAS_BED = false;

fn bed_share(solid: vec3f, depth: f32) -> f32 {
    return 1.0;
}

fn bed_at(place: vec2f) -> vec3f {
    return vec3f(1e6, 0.0, 0.0);
}
