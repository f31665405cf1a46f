var<storage, read> indices: array<u32>;

// WGSL has no empty struct.
struct Numbering {
    @builtin(front_facing) is_front: bool,
}

// A tessellated stream is drawn as instance 0 of record 0, whose indices count from the start of the pool.
fn vertex_for(corner: u32, instance: u32) -> Vertex {
    return vertices[records[instance].base_vertex + indices[corner]];
}

fn triangle_of(varyings: Varyings, numbering: Numbering) -> u32 {
    return (varyings.corner - records[varyings.record].first_index) / 3u;
}
