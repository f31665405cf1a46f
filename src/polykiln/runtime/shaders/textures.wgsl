var texture_sampler: sampler;
var images_0: texture_2d_array<f32>;
var images_1: texture_2d_array<f32>;
var images_2: texture_2d_array<f32>;
var images_3: texture_2d_array<f32>;
var images_4: texture_2d_array<f32>;
var<storage, read> materials: array<Material>;

// Both UV sets, and how they change from one pixel to the next.
struct Footprint {
    uvs: vec4f,
    across: vec4f,
    down: vec4f,
}

// The same, in one image.
struct Spot {
    uv: vec2f,
    across: vec2f,
    down: vec2f,
}

// An image is numbered by its binding from bit 20, its side from bit 16, and its layer.
fn side_of(image: i32) -> f32 {
    if is_tiled(image) {
        return tiled_side(image);
    }
    let side_number = (u32(image) >> 16u) & 15u;
    return select(f32(128u << side_number), 64.0, side_number == 0u);
}

// A constant, so that the routine that would sample an empty binding is compiled out.
fn is_filled(binding: u32) -> bool {
    return (EMPTY_BINDINGS & (1u << binding)) == 0u;
}

fn sample_image(image: i32, uv: vec2f, across: vec2f, down: vec2f) -> vec4f {
    let layer = image & 0xffff;
    switch image >> 20u {
        case 0: { if is_filled(0u) { return textureSampleGrad(images_0, texture_sampler, uv, layer, across, down); } }
        case 1: { if is_filled(1u) { return textureSampleGrad(images_1, texture_sampler, uv, layer, across, down); } }
        case 2: { if is_filled(2u) { return textureSampleGrad(images_2, texture_sampler, uv, layer, across, down); } }
        case 3: { if is_filled(3u) { return textureSampleGrad(images_3, texture_sampler, uv, layer, across, down); } }
        default: { if is_filled(4u) { return textureSampleGrad(images_4, texture_sampler, uv, layer, across, down); } }
    }
    return vec4f();
}

fn sample_mip(image: i32, uv: vec2f, mip: f32) -> vec4f {
    let layer = image & 0xffff;
    switch image >> 20u {
        case 0: { if is_filled(0u) { return textureSampleLevel(images_0, texture_sampler, uv, layer, mip); } }
        case 1: { if is_filled(1u) { return textureSampleLevel(images_1, texture_sampler, uv, layer, mip); } }
        case 2: { if is_filled(2u) { return textureSampleLevel(images_2, texture_sampler, uv, layer, mip); } }
        case 3: { if is_filled(3u) { return textureSampleLevel(images_3, texture_sampler, uv, layer, mip); } }
        default: { if is_filled(4u) { return textureSampleLevel(images_4, texture_sampler, uv, layer, mip); } }
    }
    return vec4f();
}

fn in_slot(slot: Slot, uvs: vec4f, offset: f32) -> vec2f {
    let uv = vec3f(select(uvs.xy, uvs.zw, slot.uv_set > 0u), offset);
    return vec2f(dot(slot.u_row, uv), dot(slot.v_row, uv));
}

// The one sampler repeats, so other wraps keep a margin from the border.
fn wrapped(uv: vec2f, wrap: vec2u, margin: f32) -> vec2f {
    let folded = select(uv, 1.0 - abs(1.0 - 2.0 * fract(uv / 2.0)), wrap == vec2u(WRAP_MIRROR));
    return select(clamp(folded, vec2f(margin), vec2f(1.0 - margin)), uv, wrap == vec2u(WRAP_REPEAT));
}

fn spot_in(slot: Slot, footprint: Footprint) -> Spot {
    let side = side_of(slot.image);
    let across = in_slot(slot, footprint.across, 0.0);
    let down = in_slot(slot, footprint.down, 0.0);
    var uv = in_slot(slot, footprint.uvs, 1.0);
    uv = select(uv, (floor(uv * side) + 0.5) / side, slot.is_nearest == 1u);
    // The coarser of the two mips that are read has texels up to twice as wide as the footprint.
    let margin = clamp(max(length(across), length(down)), 0.5 / side, 0.5);
    return Spot(wrapped(uv, slot.wrap, margin), across, down);
}

// White where the slot is empty.
fn sample_slot(slot: Slot, footprint: Footprint) -> vec4f {
    if slot.image < 0 {
        return vec4f(1.0);
    }
    if HAS_PTEX && slot.is_ptex == 1u {
        return sample_ptex(u32(slot.image), footprint);
    }
    let spot = spot_in(slot, footprint);
    if is_tiled(slot.image) {
        return sample_tiles(slot, spot);
    }
    return sample_image(slot.image, spot.uv, spot.across, spot.down);
}

fn is_in_mesh_axes(normals: Slot) -> bool {
    return (HAS_PTEX && normals.is_ptex == 1u) || holds_object_normals(normals.image);
}
