// Stands in for lamps.wgsl in a world that has none.

fn lamplight(position: vec3f, radius: f32, is_solid: bool) -> vec3f {
    return vec3f();
}
