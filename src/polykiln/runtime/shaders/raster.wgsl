var<uniform> projection: Projection;
var<storage, read> vertices: array<Vertex>;
var<storage, read> records: array<Record>;

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) record: u32,
    @location(1) @interpolate(flat) corner: u32,
    @location(2) uvs: vec4f,
    @location(3) alpha: f32,
}

@vertex
fn place(@builtin(vertex_index) corner: u32, @builtin(instance_index) instance: u32) -> Varyings {
    let vertex = vertex_for(corner, instance);
    let record = instance + vertex.record;
    let position = vec4f(point_by(records[record].world_from_mesh, vertex.position), 1.0);
    return Varyings(position * projection.clip_from_world, record, corner, vertex.uvs, unpack_color(vertex.color).a);
}

fn excess_of(varyings: Varyings) -> f32 {
    let footprint = Footprint(varyings.uvs, dpdx(varyings.uvs), dpdy(varyings.uvs));
    return alpha_over_cutoff(records[varyings.record].material, footprint, varyings.alpha);
}

@fragment
fn visibility(varyings: Varyings, numbering: Numbering) -> @location(0) vec4u {
    return halves_of(vec2u(varyings.record, triangle_of(varyings, numbering)));
}

@fragment
fn visibility_cut_out(varyings: Varyings, numbering: Numbering) -> Covering {
    return covering(vec2u(varyings.record, triangle_of(varyings, numbering)), excess_of(varyings));
}

@fragment
fn shadow_cut_out(varyings: Varyings) {
    if excess_of(varyings) < 0.0 {
        discard;
    }
}
