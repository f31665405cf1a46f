// Draws the triangles that compute has placed and found too large to scan.

var<uniform> frame: Frame;
var<storage, read> indices: array<u32>;
var<storage, read> records: array<Record>;
var<storage, read> larges: array<Large>;

struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) identity: vec2u,
    @location(1) @interpolate(flat) material_word: u32,
    @location(2) uv_and_alpha: vec3f,
}

// Draws start far apart, so that what overflowed is not taken for the next draw's.
@vertex
fn place(@builtin(vertex_index) number: u32) -> Varyings {
    let draw = number / DRAW_SPACING;
    let own = number % DRAW_SPACING;
    var varyings: Varyings;
    if own >= 3u * LARGE_ROOM {
        return varyings;
    }
    let large = &larges[LARGE_ROOM * draw + own / 3u];
    varyings.position = (*large).clip[own % 3u];
    varyings.identity = vec2u((*large).record, (*large).triangle);
    if HAS_CUT_OUTS {
        let triangle = triangle_at((*large).triangle);
        let morph = morph_of(records[(*large).record], triangle.page, max(draw, 1u) - 1u);
        let vertex = triangle.vertices[own % 3u];
        varyings.material_word = material_word(triangle);
        varyings.uv_and_alpha = vec3f(morphed_uv(triangle.page, vertex, morph), morphed_color(triangle.page, vertex, morph).a);
    }
    return varyings;
}

fn excess_of(varyings: Varyings) -> f32 {
    let uvs = varyings.uv_and_alpha.xyxy;
    let footprint = Footprint(uvs, dpdx(uvs), dpdy(uvs));
    let excess = alpha_over_cutoff(varyings.material_word >> MATERIAL_SHIFT, footprint, varyings.uv_and_alpha.z);
    return select(1.0, excess, (varyings.material_word & IS_CUT_OUT) != 0u);
}

@fragment
fn visibility(varyings: Varyings) -> @location(0) vec4u {
    return halves_of(varyings.identity);
}

@fragment
fn visibility_cut_out(varyings: Varyings) -> Covering {
    return covering(varyings.identity, excess_of(varyings));
}

@fragment
fn shadow_cut_out(varyings: Varyings) {
    if excess_of(varyings) < 0.0 {
        discard;
    }
}
