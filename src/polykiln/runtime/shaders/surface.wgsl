// From a triangle's number and a point of the picture, to what the rasteriser would have interpolated.

var<storage, read> vertices: array<Vertex>;
var<storage, read> indices: array<u32>;
var<storage, read> records: array<Record>;

struct Surface {
    position: vec3f,
    depth: f32,
    position_across: vec3f,
    position_down: vec3f,
    // These face the camera on the back of a sheet too.
    face_normal: vec3f,
    normal: vec3f,
    tangent: vec3f,
    bitangent: vec3f,
    color: vec4f,
    footprint: Footprint,
    uvs_from_world: mat3x4f,
    // How far one of the mesh's units reaches along `normal`. It is negative on the back.
    normal_scale: f32,
    // Where the shadow maps are read, and what the surface's own relief lets through.
    shadowed_at: vec3f,
    sunlight: f32,
    // Its `normal` is then the crown's, on either side.
    is_foliage: bool,
    // The share of its sheen that its own blades or grains hide.
    dullness: f32,
    edge_pixels: f32,
    rate: f32,
}

fn weights_along(ray: vec3f, first: vec3f, second: vec3f, third: vec3f) -> vec3f {
    let one = second - first;
    let other = third - first;
    let sideways = cross(ray, other);
    let volume = dot(one, sideways);
    let shares = vec2f(dot(-first, sideways), dot(ray, cross(one, first))) / select(volume, 1e-30, volume == 0.0);
    return vec3f(1.0 - shares.x - shares.y, shares);
}

fn corners_of(record: Record, triangle: u32) -> array<Vertex, 3> {
    if HAS_CLUSTERS && record.drawing == DRAWING_CLUSTERED {
        return cluster_corners(record, triangle);
    }
    let first = record.first_index + 3u * triangle;
    let numbers = record.base_vertex + vec3u(indices[first], indices[first + 1u], indices[first + 2u]);
    return array(vertices[numbers.x], vertices[numbers.y], vertices[numbers.z]);
}

fn surface_at(record: Record, triangle: u32, point: vec2f) -> Surface {
    if record.drawing == DRAWING_CLUSTERED && is_billboard(triangle) {
        return billboard_surface(record, triangle, point);
    }
    let corners = corners_of(record, triangle);
    let a = corners[0];
    let b = corners[1];
    let c = corners[2];
    let matrix = record.world_from_mesh;
    let points = mat3x3f(point_by(matrix, a.position), point_by(matrix, b.position), point_by(matrix, c.position));
    let ray = ray_through(point);
    let exact = weights_along(ray, points[0], points[1], points[2]);
    let across = weights_along(ray + frame.ray_across, points[0], points[1], points[2]) - exact;
    let down = weights_along(ray + frame.ray_down, points[0], points[1], points[2]) - exact;
    // The rasteriser snaps corners to a grid, so a sample may miss a sliver that covers it.
    let inside = clamp(exact, vec3f(1e-12), vec3f(1e12));
    let weights = inside / (inside.x + inside.y + inside.z);

    var surface: Surface;
    let edges = mat2x3f(points[1] - points[0], points[2] - points[0]);
    surface.position = points[0] + edges * weights.yz;
    surface.depth = dot(surface.position, ray) / dot(ray, ray);
    surface.position_across = edges * across.yz;
    surface.position_down = edges * down.yz;
    let front = unit(cross(unit(edges[0]), unit(edges[1]))) * handedness(matrix);
    let is_back = dot(front, ray) > 0.0;
    surface.face_normal = select(front, -front, is_back);
    let normals = mat3x3f(unpack_direction(a.normal), unpack_direction(b.normal), unpack_direction(c.normal));
    let normal = normal_by(matrix, normals * weights);
    // Dicing and morphing can turn a thin triangle over. It then shows its back, but not the back of its surface.
    let may_fold = record.drawing == DRAWING_TESSELLATED || record.drawing == DRAWING_CLUSTERED || record.drawing == DRAWING_GROUND;
    let is_folded = may_fold && dot(normal, front) < 0.0 && dot(normal, ray) < 0.0;
    surface.is_foliage = is_foliage(record);
    let side = select(1.0, -1.0, is_back && !is_folded && !surface.is_foliage);
    let tangents = mat3x4f(unpack_tangent(a.tangent), unpack_tangent(b.tangent), unpack_tangent(c.tangent));
    let tangent = tangent_by(matrix, tangents * weights);
    surface.normal = normal * side;
    surface.tangent = tangent.xyz * side;
    surface.bitangent = cross(surface.normal, tangent.xyz) * select(1.0, -1.0, tangent.w < 0.0);
    surface.color = mat3x4f(unpack_color(a.color), unpack_color(b.color), unpack_color(c.color)) * weights;
    if surface.is_foliage {
        surface.color *= vec4f(tint_of(record), 1.0);
        // Shadows are read on the side that the sun sees.
        surface.face_normal = faceForward(front, -frame.toward_sun, front);
    }
    let uv_edges = mat2x4f(b.uvs - a.uvs, c.uvs - a.uvs);
    surface.footprint = Footprint(a.uvs + uv_edges * weights.yz, uv_edges * across.yz, uv_edges * down.yz);
    let duals = mat2x3f(cross(edges[1], front), cross(front, edges[0])) * (1.0 / dot(front, cross(edges[0], edges[1])));
    surface.uvs_from_world = uv_edges * transpose(duals);
    surface.normal_scale = length(vector_by(matrix, unit(normals * weights))) * side;
    surface.shadowed_at = surface.position;
    surface.sunlight = 1.0;
    let edge_pixels = weights * inverseSqrt(max(across * across + down * down, vec3f(1e-20)));
    surface.edge_pixels = min(edge_pixels.x, min(edge_pixels.y, edge_pixels.z));
    surface.rate = dot(vec3f(a.rate, b.rate, c.rate), weights);
    return surface;
}
