// A cage's limit surface, through the plans that core/plans.py describes and plan_tables.py lays out.

// Of the way to the middle of a face. Where its two edges leave a corner in one line, the normal is taken this far in.
const CORNER_INSET = 0.01;

// A point of a bicubic patch, with its derivatives.
struct Jet {
    value: vec3f,
    along_u: vec3f,
    along_v: vec3f,
    tension: vec2f,
}

// The weights of four points, for the value and for the slope.
fn spline_weights(place: f32, end_sharpness: vec2f) -> mat2x4f {
    var points = mat4x4f(1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0);
    let is_border = end_sharpness >= vec2f(INFINITELY_SHARP);
    points[0] = select(points[0], vec4f(0.0, 2.0, -1.0, 0.0), is_border.x);
    points[3] = select(points[3], vec4f(0.0, -1.0, 2.0, 0.0), is_border.y);
    var sharpness = select(end_sharpness, vec2f(), is_border);
    var t = place;
    var stretch = 1.0;
    while any(sharpness > vec2f()) {
        let first = mix((points[0] + 6.0 * points[1] + points[2]) / 8.0, points[1], saturate(sharpness.x));
        let second = mix((points[1] + 6.0 * points[2] + points[3]) / 8.0, points[2], saturate(sharpness.y));
        let middle = (points[1] + points[2]) / 2.0;
        if t < 0.5 {
            points = mat4x4f((points[0] + points[1]) / 2.0, first, middle, second);
            sharpness = vec2f(sharpness.x - 1.0, 0.0);
        } else {
            points = mat4x4f(first, middle, second, (points[2] + points[3]) / 2.0);
            sharpness = vec2f(0.0, sharpness.y - 1.0);
        }
        t = 2.0 * t - step(0.5, t);
        stretch *= 2.0;
    }
    let s = 1.0 - t;
    let values = vec4f(s * s * s, 4.0 + 3.0 * t * t * (t - 2.0), 4.0 + 3.0 * s * s * (s - 2.0), t * t * t) / 6.0;
    let slopes = vec4f(-s * s, t * (3.0 * t - 4.0), -s * (3.0 * s - 4.0), t * t) * (stretch / 2.0);
    return points * mat2x4f(values, slopes);
}

fn bezier_weights(t: f32) -> mat2x4f {
    let s = 1.0 - t;
    return mat2x4f(vec4f(s * s * s, 3.0 * s * s * t, 3.0 * s * t * t, t * t * t), 3.0 * vec4f(-s * s, s * (s - 2.0 * t), t * (2.0 * s - t), t * t));
}

fn floats_at(word: u32) -> vec2f {
    return bitcast<vec2f>(vec2u(patterns[word], patterns[word + 1u]));
}

fn four_words(first: u32) -> vec4u {
    return vec4u(patterns[first], patterns[first + 1u], patterns[first + 2u], patterns[first + 3u]);
}

// From sixteen stored points: a whole spline's ring, or else supports. Sums are of differences from one point, so that
// slopes keep their precision far from the origin.
fn jet_of_points(source: u32, first: u32, is_whole: bool, corner: u32, stride: u32, across: mat2x4f, up: mat2x4f) -> Jet {
    var jet: Jet;
    var origin: vec3f;
    // The first row is left for last, since it may lie beyond a border.
    var shares = mat2x4f(up[0].yzwx, up[1].yzwx);
    for (var j = 0u; j < 4u; j++) {
        let start = corner + stride * ((j + 1u) & 3u);
        var numbers: vec4u;
        if is_whole {
            numbers = first + four_words(source + start);
        } else {
            numbers = first + patterns[source + 4u] + start + vec4u(0u, 1u, 2u, 3u);
        }
        let a = vectors[numbers.x];
        let b = vectors[numbers.y];
        let c = vectors[numbers.z];
        let d = vectors[numbers.w];
        origin = select(origin, bitcast<vec3f>(b.xyz), j == 0u);
        let points = mat4x3f(bitcast<vec3f>(a.xyz) - origin, bitcast<vec3f>(b.xyz) - origin, bitcast<vec3f>(c.xyz) - origin, bitcast<vec3f>(d.xyz) - origin);
        let sums = points * across;
        jet.value += sums[0] * shares[0].x;
        jet.along_u += sums[1] * shares[0].x;
        jet.along_v += sums[0] * shares[1].x;
        jet.tension += mat4x2f(unpack2x16float(a.w), unpack2x16float(b.w), unpack2x16float(c.w), unpack2x16float(d.w)) * across[0] * shares[0].x;
        shares = mat2x4f(shares[0].yzwx, shares[1].yzwx);
    }
    jet.value += origin;
    return jet;
}

// Where supports are not kept. Their stencils are blended first, so that each point of the ring is read once.
fn jet_of_ring(row: u32, first_point: u32, corner: u32, stride: u32, across: mat2x4f, up: mat2x4f) -> Jet {
    let stencils = stencils_at(row);
    let origin = bitcast<vec3f>(vectors[first_point + patterns[stencils.ring]].xyz);
    var jet: Jet;
    for (var slot = 0u; slot < stencils.ring_size; slot++) {
        let first = stencils.weights + slot * stencils.support_count + corner;
        let weights = mat4x4f(
            bitcast<vec4f>(four_words(first)),
            bitcast<vec4f>(four_words(first + stride)),
            bitcast<vec4f>(four_words(first + 2u * stride)),
            bitcast<vec4f>(four_words(first + 3u * stride)),
        );
        let blended = weights * up;
        let shares = blended[0] * across;
        let stored = vectors[first_point + patterns[stencils.ring + slot]];
        let point = bitcast<vec3f>(stored.xyz) - origin;
        jet.value += shares.x * point;
        jet.along_u += shares.y * point;
        jet.along_v += dot(blended[1], across[0]) * point;
        jet.tension += shares.x * unpack2x16float(stored.w);
    }
    jet.value += origin;
    return jet;
}

// The derivatives are in units of the leaf that holds the point, so only their directions and their ratio count.
fn jet_at(row: u32, first_point: u32, first_support: u32, place: vec2f) -> Jet {
    let turns = patterns[row + 1u] >> TURNS_SHIFT;
    // A spline's ring, or else the face's stencils.
    let source = extractBits(patterns[row + 1u], 0u, TURNS_SHIFT);
    var uv = select(place, 1.0 - place, turns > 1u);
    uv = select(uv, vec2f(uv.y, 1.0 - uv.x), (turns & 1u) == 1u);
    var code = patterns[row];
    let is_whole = (code & KIND_MASK) == KIND_SPLINE;
    var corner = 0u;
    while (code & KIND_MASK) == KIND_NODE {
        let node = code >> KIND_BITS;
        let quarter = vec2u(uv >= vec2f(0.5));
        uv = 2.0 * uv - vec2f(quarter);
        corner = patterns[node + 4u] + quarter.x + 5u * quarter.y;
        code = patterns[node + quarter.x + 2u * quarter.y];
    }
    var across = bezier_weights(uv.x);
    var up = bezier_weights(uv.y);
    var stride = select(5u, 4u, is_whole);
    if (code & KIND_MASK) == KIND_CAP {
        corner = code >> KIND_BITS;
        stride = 4u;
    } else {
        across = spline_weights(uv.x, floats_at(code >> KIND_BITS));
        up = spline_weights(uv.y, floats_at((code >> KIND_BITS) + 2u));
    }
    var jet: Jet;
    if is_whole || first_support != NOWHERE {
        jet = jet_of_points(source, select(first_support, first_point, is_whole), is_whole, corner, stride, across, up);
    } else {
        jet = jet_of_ring(source, first_point, corner, stride, across, up);
    }
    let sign = select(1.0, -1.0, turns > 1u);
    let is_odd = (turns & 1u) == 1u;
    return Jet(jet.value, sign * select(jet.along_u, -jet.along_v, is_odd), sign * select(jet.along_v, jet.along_u, is_odd), jet.tension);
}

// A semi-sharp crease turns the normal within a strip. Where segments are wider than that, a vertex on the crease takes
// the normal from beside the strip, or its own would be smeared over whole triangles.
fn insets_of(packed: u32, segment: f32) -> vec4f {
    let widths = exp2(-INFINITELY_SHARP * unpack4x8unorm(packed));
    return clamp((segment - widths) / 3.0, vec4f(), widths);
}

// A base vertex of a cage holds the sharpness of its face's edges as its normal, and of its corners as its tangent.
fn beside_creases(place: vec2f, corner: Vertex, segment: f32) -> vec2f {
    let edges = insets_of(corner.normal, segment);
    let sides = vec2u(place > vec2f(0.5));
    let at_corner = insets_of(corner.tangent, segment)[(sides.x ^ sides.y) + 2u * sides.y];
    let both = select(0.0, at_corner, all(abs(place - 0.5) > vec2f(0.5 - at_corner)));
    return clamp(place, max(edges.wx, vec2f(both)), 1.0 - max(edges.yz, vec2f(both)));
}

fn is_rounded(place: Place) -> bool {
    let corner = vertex_at(place.instance, place.patch_number, 0u);
    return HAS_CAGES && instances[place.instance].surface == SURFACE_LIMIT && (corner.normal | corner.tangent) != 0u;
}

// A base vertex of a cage holds a point of a face as its position: u, v, and the face's number.
fn on_limit(instance_number: u32, flat: Footing, face: u32) -> Footing {
    let instance = &instances[instance_number];
    let place = saturate(flat.position.xy);
    var footing = flat;
    var slopes: mat2x3f;
    var wants_inset = false;
    // The point, then if need be its normal, then its UVs, from one call.
    for (var turn = 0u; turn < select(3u, 2u, (*instance).first_points.y == NOWHERE); turn++) {
        if turn == 1u && !wants_inset {
            continue;
        }
        let which = turn / 2u;
        let jet = jet_at((*instance).face_rows[which] + 2u * face, (*instance).first_points[which], (*instance).first_supports[which], select(place, mix(place, vec2f(0.5), CORNER_INSET), turn == 1u));
        if turn == 0u {
            footing.position = jet.value;
            footing.tension = saturate(jet.tension);
        }
        if turn < 2u {
            slopes = mat2x3f(jet.along_u, jet.along_v);
            footing.normal = cross(unit(jet.along_u), unit(jet.along_v));
            footing.tangent = vec4f(jet.along_u, -1.0);
            wants_inset = dot(footing.normal, footing.normal) < 1e-6;
        } else {
            let side = select(1.0, -1.0, jet.along_u.x * jet.along_v.y < jet.along_u.y * jet.along_v.x);
            let along = slopes * vec2f(jet.along_v.y, -jet.along_u.y) * side;
            footing.tangent = vec4f(select(along, slopes[0], all(along == vec3f())), -side);
            footing.uvs = vec4f(jet.value.xy, flat.uvs.zw);
        }
    }
    footing.normal = unit(footing.normal);
    footing.tangent = vec4f(unit(footing.tangent.xyz), footing.tangent.w);
    return footing;
}
