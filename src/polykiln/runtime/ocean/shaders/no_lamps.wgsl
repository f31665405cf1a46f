// Stands in for lamps.wgsl in a world that has none.

fn lamplight(ripples: Ripples, view: vec3f) -> vec3f {
    return vec3f();
}
