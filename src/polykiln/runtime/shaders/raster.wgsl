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

// Negative where the surface is cut away.
fn alpha_over_cutoff(varyings: Varyings) -> f32 {
    let footprint = Footprint(varyings.uvs, dpdx(varyings.uvs), dpdy(varyings.uvs));
    let material = &materials[records[varyings.record].material];
    let alpha = varyings.alpha * (*material).base_color.a * sample_slot((*material).base_color_texture, footprint).a;
    return alpha - select((*material).alpha_cutoff, 0.5, (*material).alpha_mode == ALPHA_BLEND);
}

// In halves, since no wider integer format is sure to take several samples. Record 0 is the background.
fn identity(varyings: Varyings, numbering: Numbering) -> vec4u {
    let both = vec2u(varyings.record, triangle_of(varyings, numbering));
    return vec4u(both & vec2u(0xffffu), both >> vec2u(16u));
}

@fragment
fn visibility(varyings: Varyings, numbering: Numbering) -> @location(0) vec4u {
    return identity(varyings, numbering);
}

struct Covering {
    @location(0) identity: vec4u,
    @builtin(sample_mask) samples: u32,
}

// The outline of a cut-out takes as many samples as it would cover of the pixel.
@fragment
fn visibility_cut_out(varyings: Varyings, numbering: Numbering) -> Covering {
    let excess = alpha_over_cutoff(varyings);
    let share = select(step(0.0, excess), saturate(0.5 + excess / fwidth(excess)), fwidth(excess) > 0.0);
    return Covering(identity(varyings, numbering), (1u << u32(round(share * SAMPLES))) - 1u);
}

@fragment
fn shadow_cut_out(varyings: Varyings) {
    if alpha_over_cutoff(varyings) < 0.0 {
        discard;
    }
}
