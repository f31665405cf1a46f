// Stands in for ptex_layers.wgsl in a world that has none.

fn ptex_value(layer: Displacement, coordinates: vec2f) -> vec3f {
    return vec3f();
}
