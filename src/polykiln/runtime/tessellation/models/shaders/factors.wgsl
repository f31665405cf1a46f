// How far each point of the lattice has grown out of the one that it rounds down to. That depends on the point alone,
// and on its edge if it lies on one. A tile's factors need only take in every point that has begun to grow.

// In octaves of error.
const RATE_STEP = 0.5;
const MORPH_SPAN = f32(MORPH_CODES) / CODES_PER_OCTAVE;
// A point counts as this many of its parents' segments nearer than it is, so that its parents are always ahead of it.
const NESTING = 1.5;
// What lies outside the view only casts shadows. Its distance from the view counts this many times over.
const OUTSIDE_WEIGHT = 4.0;

// Its lengths are in the world.
struct Gauge {
    words: vec2u,
    scale: f32,
    reach: f32,
    margin: f32,
    depth: u32,
}

// From the camera, and from its view.
struct Distances {
    direct: f32,
    outside: f32,
}

fn octaves_of(code: u32) -> f32 {
    return (f32(code) - CODE_OF_ONE) / CODES_PER_OCTAVE;
}

fn gauge_of(instance: u32, patch_number: u32, number: u32) -> Gauge {
    let words = patches[patch_number].gauges[number];
    let scale = instances[instance].scale;
    let margin = scale * exp2(octaves_of((patches[patch_number].margins >> (8u * number)) & 255u));
    return Gauge(words, scale, scale * exp2(octaves_of((words.x >> 8u) & 255u)), margin, (words.x >> 16u) & 15u);
}

fn sum_of_nibbles(word: u32, count: u32) -> u32 {
    let kept = extractBits(word, 0u, 4u * min(count, 8u));
    return (((kept & 0x0f0f0f0fu) + ((kept >> 4u) & 0x0f0f0f0fu)) * 0x01010101u) >> 24u;
}

// The octaves by which the error at this depth exceeds what the full rate allows. The next level begins at zero.
fn urgency(gauge: Gauge, depth: u32, distances: Distances) -> f32 {
    let drop = MORPH_CODES * depth + sum_of_nibbles(gauge.words.y, depth) + sum_of_nibbles(gauge.words.x >> 20u, max(depth, 8u) - 8u);
    let error = octaves_of(gauge.words.x & 255u) - f32(drop) / CODES_PER_OCTAVE;
    let radius = NESTING * gauge.reach / f32(1u << depth);
    let direct = max(max(distances.direct - gauge.margin, distances.direct / 4.0) - radius, 0.0);
    let far = direct + OUTSIDE_WEIGHT * max(distances.outside - gauge.margin - radius, 0.0);
    return select(-1e3, error + log2(max(gauge.scale * sight.sharpness, 1e-20)) - log2(max(far, 1e-30)), depth < gauge.depth);
}

fn growth(gauge: Gauge, depth: u32, distances: Distances, lowering: f32) -> f32 {
    return select(saturate((urgency(gauge, depth, distances) - RATE_STEP * lowering) / MORPH_SPAN), 0.0, lowering >= f32(LAST_RATE));
}

// The first rate at which no point this far away has begun. It errs high, by more than rounding could.
fn rates_needing(gauge: Gauge, depth: u32, distances: Distances) -> u32 {
    let slack = 1e-5 * gauge.reach + 1e-4 * distances.direct;
    let most = urgency(gauge, depth, Distances(distances.direct - slack, distances.outside - slack)) + 0.01;
    return u32(clamp(ceil(most / RATE_STEP), 0.0, f32(LAST_RATE)));
}

// On the flat triangle between the patch's corners. Any edge, of either patch, gives the sum the same terms.
fn flat_point(tile: Tile, point: vec2u) -> vec3f {
    let edge = edge_under(point);
    let shares = share_of(point);
    let start = select(tile.a, tile.b, edge == 1u);
    let end = select(tile.b, tile.c, edge == 1u || edge == 2u);
    return start + (end - start) * select(shares.x, shares.y, edge == 1u) + (tile.c - tile.b) * select(0.0, shares.y, edge == INSIDE);
}

// No more than for any point of the triangle.
fn distance_outside(a: vec3f, b: vec3f, c: vec3f) -> f32 {
    var most = 0.0;
    for (var number = 0u; number < 5u; number++) {
        let plane = sight.planes[number].xyz;
        most = max(most, min(dot(plane, a), min(dot(plane, b), dot(plane, c))));
    }
    return most;
}

fn distances_to_point(point: vec3f) -> Distances {
    return Distances(length(point), distance_outside(point, point, point));
}

fn distances_to_edge(start: vec3f, end: vec3f) -> Distances {
    let edge = end - start;
    let nearest = start + edge * saturate(-dot(start, edge) / max(dot(edge, edge), 1e-36));
    return Distances(length(nearest), distance_outside(start, end, end));
}

// Given the distance to its nearest edge.
fn distances_to_triangle(a: vec3f, b: vec3f, c: vec3f, to_border: f32) -> Distances {
    let normal = unit(cross(unit(b - a), unit(c - a)));
    let is_over = all(normal * mat3x3f(cross(a, b - a), cross(b, c - b), cross(c, a - c)) > vec3f());
    return Distances(select(to_border, min(abs(dot(a, normal)), to_border), is_over), distance_outside(a, b, c));
}
