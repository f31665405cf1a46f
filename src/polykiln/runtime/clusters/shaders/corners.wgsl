// What shading reads of clusters: the samples that compute has rasterised, and a triangle's corners.

var scanned: texture_2d_array<u32>;

fn scanned_nearness(pixel: vec2u, sample: u32) -> f32 {
    return bitcast<f32>(canvas[canvas_index(pixel, sample)]);
}

fn scanned_fragment(pixel: vec2u, sample: u32) -> vec2u {
    return textureLoad(scanned, pixel, sample, 0).xy;
}

// With its cluster's material, and with a tint only if that is foliage. Within the first level, the page's depth stands
// for one. A copy's own material is its impostor's.
fn with_cluster(own: Record, address: u32) -> Record {
    var record = own;
    var word = record.material;
    if !is_billboard(address) {
        let triangle = triangle_at(address);
        word = material_word(triangle);
        record.level += select(0u, indices[triangle.page + 11u] % 5u, record.level == 0u);
    }
    record.material = word >> MATERIAL_SHIFT;
    record.base_vertex = select(0u, record.base_vertex | TINT_IS_FOLIAGE, (word & IS_FOLIAGE) != 0u);
    return record;
}

const TINT_IS_FOLIAGE = 1u << 24u;

fn is_foliage(record: Record) -> bool {
    return record.drawing == DRAWING_CLUSTERED && record.base_vertex >= TINT_IS_FOLIAGE;
}

// It is flat towards the camera. `point` is at one of its samples, or in the middle of a pixel that it fills.
fn billboard_surface(record: Record, name: u32, point: vec2f) -> Surface {
    var surface: Surface;
    surface.depth = frame.near / scanned_nearness(vec2u(point), u32(fract(point.y) * SAMPLES));
    surface.position = ray_through(point) * surface.depth;
    surface.position_across = frame.ray_across * surface.depth;
    surface.position_down = frame.ray_down * surface.depth;
    surface.normal = billboard_normal(name);
    surface.face_normal = surface.normal;
    surface.color = vec4f(billboard_color(name) * tint_of(record), 1.0);
    surface.normal_scale = 1.0;
    surface.shadowed_at = surface.position;
    surface.sunlight = 1.0;
    surface.is_foliage = is_foliage(record);
    surface.edge_pixels = 1.0;
    surface.rate = 1.0;
    return surface;
}

fn tangent_from_uvs(corners: array<Vertex, 3>, normal: vec3f) -> vec4f {
    let edges = mat2x3f(corners[1].position - corners[0].position, corners[2].position - corners[0].position);
    let one = corners[1].uvs.xy - corners[0].uvs.xy;
    let other = corners[2].uvs.xy - corners[0].uvs.xy;
    let side = select(1.0, -1.0, one.x * other.y < one.y * other.x);
    let along = edges * vec2f(other.y, -one.y) * side;
    // V runs down the image, and a normal map's green runs up.
    return vec4f(unit(along - normal * dot(normal, along)), -side);
}

fn cluster_corners(record: Record, address: u32) -> array<Vertex, 3> {
    let triangle = triangle_at(address);
    let page = triangle.page;
    let morph = morph_of(record, page, VIEW);
    var corners: array<Vertex, 3>;
    for (var corner = 0u; corner < 3u; corner++) {
        let vertex = triangle.vertices[corner];
        let later = unpack_direction(indices[normal_address(page, ancestor_of(page, vertex))]);
        var normal = mix(unpack_direction(indices[normal_address(page, vertex)]), later, morph);
        var position = morphed_position(page, vertex, morph);
        var tangent = vec4f();
        if has_attribute(page, HAS_TANGENTS) {
            let coming = unpack_tangent(indices[attribute_address(page, ancestor_of(page, vertex), HAS_TANGENTS)]);
            tangent = mix(unpack_tangent(indices[attribute_address(page, vertex, HAS_TANGENTS)]), coming, morph);
        }
        if HAS_CROWDS && record.character != 0u {
            let skin = skin_of(page, vertex, record.character + CHARACTER_JOINTS);
            position = point_by(skin, position);
            normal = normal_by(skin, normal);
            tangent = tangent_by(skin, tangent);
        }
        let color = pack_color(morphed_color(page, vertex, morph));
        corners[corner] = Vertex(position, pack_direction(normal), pack_tangent(tangent), color, 0u, 1.0, morphed_uv(page, vertex, morph).xyxy);
    }
    if has_attribute(page, HAS_UVS) && !has_attribute(page, HAS_TANGENTS) {
        for (var corner = 0u; corner < 3u; corner++) {
            corners[corner].tangent = pack_tangent(tangent_from_uvs(corners, unpack_direction(corners[corner].normal)));
        }
    }
    return corners;
}
