// A patch's surface, in its mesh's space. It knows nothing of cameras, factors or tiles.

var<storage, read_write> vertices: array<Vertex>;
// As bits: for each vertex of a shell its direction and then its bounds, and the points of cages.
var<storage, read> vectors: array<vec4u>;

const OWN_PATTERN_SEGMENTS = 8.0;

// The surface before any offset.
struct Footing {
    position: vec3f,
    weights: vec3f,
    normal: vec3f,
    tangent: vec4f,
    uvs: vec4f,
    // How far a cage is compressed, and stretched.
    tension: vec2f,
}

struct Spot {
    footing: Footing,
    offset: vec3f,
    // The part of the offset that no normal map shows.
    relief: vec3f,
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

// By the patch's own data, with no regard to owners. With a `segment`, it is where triangles so long take normals from.
fn spot_at(place: Place, segment: f32) -> Spot {
    let corners = corners_of(place);
    let weights = patterned(place);
    var footing = Footing(
        mat3x3f(corners[0].position, corners[1].position, corners[2].position) * weights,
        weights,
        mat3x3f(unpack_direction(corners[0].normal), unpack_direction(corners[1].normal), unpack_direction(corners[2].normal)) * weights,
        mat3x4f(unpack_tangent(corners[0].tangent), unpack_tangent(corners[1].tangent), unpack_tangent(corners[2].tangent)) * weights,
        mat3x4f(corners[0].uvs, corners[1].uvs, corners[2].uvs) * weights,
        vec2f(),
    );
    let surface = instances[place.instance].surface;
    if surface == SURFACE_PHONG || surface == SURFACE_PN {
        return Spot(footing, smoothing_at(place, weights), vec3f());
    }
    if HAS_CAGES && surface == SURFACE_LIMIT {
        if segment > 0.0 {
            footing.position = vec3f(beside_creases(footing.position.xy, corners[0], segment), 0.0);
        }
        footing = on_limit(place.instance, footing, u32(corners[0].position.z));
    }
    return displaced(place, footing);
}
