var<storage, read> sea_corners: array<vec4f>;

@vertex
fn place(@builtin(vertex_index) corner: u32, @builtin(instance_index) tile: u32) -> @builtin(position) vec4f {
    return sea_corners[tile * TILE_CORNERS + corner];
}
