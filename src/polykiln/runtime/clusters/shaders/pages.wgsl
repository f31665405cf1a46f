// Reads the pages that packing.py lays out in `indices`, and moves their vertices as a frame shows them.

var<uniform> cut: Cut;

const NO_NUMBER = 0xffffffffu;
const ROOT_ERROR = 3e38;

struct Triangle {
    page: u32,
    cluster: u32,
    vertices: vec3u,
}

// A triangle is known by its address.
fn triangle_at(address: u32) -> Triangle {
    let first = indices[address];
    let second = indices[address + 1u];
    let page = address - 2u * extractBits(second, INDEX_BITS, BACK_BITS);
    let vertices = vec3u(first, first >> INDEX_BITS, second) & vec3u((1u << INDEX_BITS) - 1u);
    return Triangle(page, page + HEADER_WORDS + CLUSTER_WORDS * (second >> (INDEX_BITS + BACK_BITS)), vertices);
}

fn material_word(triangle: Triangle) -> u32 {
    return indices[triangle.cluster + 7u];
}

// A copy's own random number and its foliage's tint are kept in fields that clusters have no other use for.
fn seed_of(record: Record) -> u32 {
    return record.first_index;
}

fn tint_of(record: Record) -> vec3f {
    return 1.0 + unpack4x8snorm(record.base_vertex).rgb;
}

fn packed_tint(tint: vec3f) -> u32 {
    return pack4x8snorm(vec4f(tint - 1.0, 0.0));
}

fn is_plant(record: u32) -> bool {
    return record >= cut.first_plant;
}

// Zero where it is not usable.
fn address_of(page_number: u32) -> u32 {
    return indices[cut.first_state + 2u * page_number];
}

// In the model's units. A cascade has no use for more detail than its texels or the view, whichever has less.
fn allowed_error(record: Record, sphere: vec4f, eye: u32, coarsening: f32) -> f32 {
    if record.pinned_error > 0.0 {
        return record.pinned_error * coarsening;
    }
    let seen = sphere_by(record.world_from_mesh, sphere);
    var allowed = cut.error_slope * max(length(seen.xyz) - seen.w, frame.near);
    if eye != VIEW && eye != UNSEEN {
        allowed = max(allowed, frame.cascades[eye - 1u].texel);
    }
    return allowed * coarsening / stretch_of(record.world_from_mesh);
}

// How far the page's vertices have moved towards their ancestors.
fn morph_of(record: Record, page: u32, eye: u32) -> f32 {
    let error = float_at(page + 8u);
    if error > ROOT_ERROR {
        return 0.0;
    }
    let start = float_at(page + 9u);
    let share = (allowed_error(record, row_at(page + 4u), eye, cut.coarsening) - start) / (error - start);
    return max(saturate(share), float_at(cut.first_state + 2u * indices[page] + 1u));
}

fn vertex_address(page: u32, vertex: u32) -> u32 {
    return page + indices[page + 1u] + VERTEX_WORDS * vertex;
}

fn ancestor_of(page: u32, vertex: u32) -> u32 {
    return indices[vertex_address(page, vertex) + 3u];
}

fn has_attribute(page: u32, bit: u32) -> bool {
    return (indices[page + 3u] & bit) != 0u;
}

fn normal_address(page: u32, vertex: u32) -> u32 {
    return page + indices[page + 2u] + (indices[page + 3u] >> 8u) * vertex;
}

fn attribute_address(page: u32, vertex: u32, bit: u32) -> u32 {
    let before = indices[page + 3u] & (bit - 1u);
    return normal_address(page, vertex) + 1u + countOneBits(before) + countOneBits(before & TWO_WORD_ATTRIBUTES);
}

// Exact at both ends, and for a vertex that stays, so that pages meet to the bit.
fn morphed_position(page: u32, vertex: u32, morph: f32) -> vec3f {
    let own = point_at(vertex_address(page, vertex));
    if morph == 0.0 {
        return own;
    }
    let later = point_at(vertex_address(page, ancestor_of(page, vertex)));
    return select(own + (later - own) * morph, later, morph == 1.0);
}

fn morphed_uv(page: u32, vertex: u32, morph: f32) -> vec2f {
    if !has_attribute(page, HAS_UVS) {
        return vec2f();
    }
    let own = attribute_address(page, vertex, HAS_UVS);
    let later = attribute_address(page, ancestor_of(page, vertex), HAS_UVS);
    return mix(vec2f(float_at(own), float_at(own + 1u)), vec2f(float_at(later), float_at(later + 1u)), morph);
}

fn morphed_color(page: u32, vertex: u32, morph: f32) -> vec4f {
    if !has_attribute(page, HAS_COLORS) {
        return vec4f(1.0);
    }
    let later = unpack_color(indices[attribute_address(page, ancestor_of(page, vertex), HAS_COLORS)]);
    return mix(unpack_color(indices[attribute_address(page, vertex, HAS_COLORS)]), later, morph);
}

// `pose` is the address of the first joint's matrix. Weights come by falling size.
fn skin_of(page: u32, vertex: u32, pose: u32) -> mat3x4f {
    let at = attribute_address(page, vertex, HAS_JOINTS);
    let weights = vec4f(unpack2x16unorm(indices[at + 2u]), unpack2x16unorm(indices[at + 3u]));
    let joints = (vec2u(indices[at], indices[at + 1u]).xxyy >> vec4u(0u, 16u, 0u, 16u)) & vec4u(0xffffu);
    let shares = weights / dot(weights, vec4f(1.0));
    var blend = shares.x * matrix_at(pose + 12u * joints.x);
    if shares.y > 0.0 {
        blend += shares.y * matrix_at(pose + 12u * joints.y);
    }
    if shares.z > 0.0 {
        blend += shares.z * matrix_at(pose + 12u * joints.z) + shares.w * matrix_at(pose + 12u * joints.w);
    }
    return blend;
}

fn position_in_model(record: Record, page: u32, vertex: u32, morph: f32) -> vec3f {
    let position = morphed_position(page, vertex, morph);
    if HAS_CROWDS && record.character != 0u {
        return point_by(skin_of(page, vertex, record.character + CHARACTER_JOINTS), position);
    }
    return position;
}
