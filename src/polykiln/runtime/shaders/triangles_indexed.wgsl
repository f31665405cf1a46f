enable primitive_index;

struct Numbering {
    @builtin(primitive_index) triangle: u32,
}

fn vertex_for(corner: u32, instance: u32) -> Vertex {
    return vertices[corner];
}

fn triangle_of(varyings: Varyings, numbering: Numbering) -> u32 {
    return numbering.triangle;
}
