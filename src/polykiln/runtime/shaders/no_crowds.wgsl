// Stands in for crowds/shaders/looks.wgsl in a world that has none.

fn dressed(material: Material, character: u32) -> Material {
    return material;
}

fn with_own_decals(look: Look, surface: Surface, character: u32) -> Look {
    return look;
}
