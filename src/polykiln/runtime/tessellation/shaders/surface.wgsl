// A patch's surface, in its mesh's space. It knows nothing of cameras, factors or tiles.

var<storage, read_write> vertices: array<Vertex>;

const OWN_PATTERN_SEGMENTS = 8.0;

struct Spot {
    base: vec3f,
    offset: vec3f,
}

fn vertex_at(instance: u32, patch_number: u32, corner: u32) -> Vertex {
    return vertices[instances[instance].base_vertex + patches[patch_number].vertices[corner]];
}

fn corners_of(place: Place) -> array<Vertex, 3> {
    return array(
        vertex_at(place.instance, place.patch_number, 0u),
        vertex_at(place.instance, place.patch_number, 1u),
        vertex_at(place.instance, place.patch_number, 2u),
    );
}

fn normal_in(corners: array<Vertex, 3>, weights: vec3f) -> vec3f {
    return mat3x3f(unpack_direction(corners[0].normal), unpack_direction(corners[1].normal), unpack_direction(corners[2].normal)) * weights;
}

fn tangent_in(corners: array<Vertex, 3>, weights: vec3f) -> vec4f {
    return mat3x4f(unpack_tangent(corners[0].tangent), unpack_tangent(corners[1].tangent), unpack_tangent(corners[2].tangent)) * weights;
}

fn uvs_in(corners: array<Vertex, 3>, weights: vec3f) -> vec4f {
    return mat3x4f(corners[0].uvs, corners[1].uvs, corners[2].uvs) * weights;
}

fn moved_point(pattern: u32, at: vec2u) -> vec2f {
    let word = patterns[pattern + at.x * (at.x + 1u) / 2u + at.y];
    return vec2f(vec2u(word & 0xffffu, word >> 16u)) / 32768.0;
}

// The corners' weights at a point, after the patch's own pattern has moved it.
fn patterned(place: Place) -> vec3f {
    let pattern = patches[place.patch_number].pattern;
    var point = share_of(place.point);
    if pattern != NOWHERE {
        let cell = min(floor(point * OWN_PATTERN_SEGMENTS), vec2f(OWN_PATTERN_SEGMENTS - 1.0));
        let rest = point * OWN_PATTERN_SEGMENTS - cell;
        let at = vec2u(cell);
        let middle = point_in(at, u32(rest.y > rest.x), vec2u(1u, 0u));
        let moved = mat3x2f(moved_point(pattern, at), moved_point(pattern, middle), moved_point(pattern, at + 1u));
        point = moved * weights_of(select(rest, rest.yx, rest.y > rest.x));
    }
    return weights_of(point);
}

// By the patch's own data, with no regard to owners.
fn spot_at(place: Place) -> Spot {
    let corners = corners_of(place);
    let weights = patterned(place);
    let base = mat3x3f(corners[0].position, corners[1].position, corners[2].position) * weights;
    if instances[place.instance].surface == SURFACE_DISPLACED {
        return Spot(base, displacement_at(place, corners, weights));
    }
    return Spot(base, smoothing_at(place, weights));
}
