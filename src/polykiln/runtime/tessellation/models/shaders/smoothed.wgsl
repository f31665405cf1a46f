// PN triangles (Vlachos et al. 2001) and Phong tessellation (Boubekeur and Alexa 2008), as offsets from the flat patch.

// The share of the full bulge that Phong tessellation's authors chose.
const PHONG_SHAPE = 0.75;

// What an edge must add to itself to leave one end along the surface. Where the normals of its two sides differ, it
// leaves along both tangent planes. The sides so share one curve, and no gap opens.
fn bend(edge: vec3f, own: u32, other: u32) -> vec3f {
    let mean = unit(unpack_direction(own) + unpack_direction(other));
    let difference = unpack_direction(own) - unpack_direction(other);
    let across = unit(difference);
    // Planes that nearly agree meet in a line that could point anywhere.
    return -mean * dot(mean, edge) - across * dot(across, edge) * smoothstep(0.1, 0.5, length(difference));
}

fn smoothing_at(place: Place, weights: vec3f) -> vec3f {
    var offset = vec3f();
    for (var edge = 0u; edge < 3u; edge++) {
        let ends = edge_ends(edge);
        let start = vertex_at(place.instance, place.patch_number, ends.x);
        let end = vertex_at(place.instance, place.patch_number, ends.y);
        let other = patches[place.patch_number].edges[edge];
        let neighbour = sibling(place.instance, other / 3u);
        let other_ends = edge_ends(other % 3u);
        let first = bend(end.position - start.position, start.normal, vertex_at(neighbour, other / 3u, other_ends.x).normal);
        let second = bend(start.position - end.position, end.normal, vertex_at(neighbour, other / 3u, other_ends.y).normal);
        // A PN triangle's middle control point rises by a quarter of each of the six on its edges.
        let cubic = vec2f(weights[ends.x], weights[ends.y]) + 0.5 * weights[3u - ends.x - ends.y];
        let shares = select(cubic, vec2f(PHONG_SHAPE), instances[place.instance].surface == SURFACE_PHONG);
        offset += weights[ends.x] * weights[ends.y] * (shares.x * first + shares.y * second);
    }
    return offset;
}
