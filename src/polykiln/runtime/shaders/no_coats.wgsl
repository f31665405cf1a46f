// Stands in for coats.wgsl in a world that has none.

fn with_coats(bare: Look, surface: Surface, span: vec2u, world_from_mesh: mat3x4f) -> Look {
    return bare;
}
