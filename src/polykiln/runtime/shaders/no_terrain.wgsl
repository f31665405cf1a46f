// Stands in for the shaders of terrain/ in a world that has none.

struct Grounded {
    look: Look,
    surface: Surface,
}

fn grounded(surface: Surface, record: Record) -> Grounded {
    return Grounded(Look(), surface);
}

fn sunlight_over_hills(position: vec3f) -> f32 {
    return 1.0;
}

fn hazed(radiance: vec3f, position: vec3f) -> vec3f {
    return radiance;
}
