// Stands in for tiles.wgsl in a world that has none, which then compiles and binds nothing for it.

fn is_tiled(image: i32) -> bool {
    return false;
}

fn holds_object_normals(image: i32) -> bool {
    return false;
}

fn tiled_side(image: i32) -> f32 {
    return 1.0;
}

fn sample_tiles(slot: Slot, spot: Spot) -> vec4f {
    return vec4f(1.0);
}
