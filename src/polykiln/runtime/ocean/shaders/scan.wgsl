// Rasterises the sea's depths in compute. A data-centre GPU's rasteriser took 1.7 ms to fill them.
// A corner is its place in pixels times its depth, then that depth, so that nothing needs clipping (Olano and Greer).

// The bits of each sample's nearness, which order as the numbers do.
var<storage, read_write> sea_depths: array<atomic<u32>>;

// In pixels. Triangles overlap by this much, which is more than rounding can part them.
const SCAN_OVERLAP = 0.002;
// But by no more than this share of their own width. Beside a sliver, such as the mesh makes as it morphs, the
// weights say nothing of the depth.
const WIDEST_OVERLAP = 0.02;

struct Scan {
    low: vec2u,
    span: vec2u, // zero if it is out of the picture
    edges: mat3x3f, // each a line, in pixels from `low`, that is positive inside
    overlaps: vec3f,
    nearnesses: vec3f,
    depths: vec3f,
}

fn scan_corner(position: vec3f) -> vec3f {
    let clip = vec4f(position, 1.0) * frame.clip_from_world;
    return vec3f((clip.xy * vec2f(0.5, -0.5) + 0.5 * clip.w) * vec2f(frame.size), clip.w);
}

fn scan_of(corners: mat3x3f) -> Scan {
    let size = vec2f(frame.size);
    let given = transpose(corners);
    let scales = 1.0 / max(abs(given[2]), vec3f(frame.near));
    let across = given[0] * scales;
    let down = given[1] * scales;
    let is_ahead = given[2] >= vec3f(frame.near);
    let depths = select(given[2] * scales, vec3f(1.0), is_ahead);
    if !any(is_ahead) || all(across < vec3f()) || all(down < vec3f()) || all(across > size.x * depths) || all(down > size.y * depths) {
        return Scan();
    }
    var low = vec2f();
    var high = size - 1.0;
    if all(is_ahead) {
        let places = transpose(mat2x3f(across, down));
        low = clamp(floor(min(min(places[0], places[1]), places[2])), low, high);
        high = clamp(floor(max(max(places[0], places[1]), places[2])), low, high);
    }
    let own = transpose(mat3x3f(across - low.x * depths, down - low.y * depths, depths));
    let area = determinant(own);
    if abs(area) < 1e-6 {
        return Scan();
    }
    let edges = mat3x3f(cross(own[1], own[2]), cross(own[2], own[0]), cross(own[0], own[1])) * sign(area);
    let sides = vec3f(length(edges[0].xy), length(edges[1].xy), length(edges[2].xy));
    let overlaps = min(SCAN_OVERLAP * sides, vec3f(WIDEST_OVERLAP * abs(area)));
    return Scan(vec2u(low), vec2u(high - low) + 1u, edges, overlaps, frame.near * scales, depths);
}

fn scan_sample(scan: Scan, offset: vec2u, sample: u32) {
    let weights = vec3f(vec2f(offset) + sample_offset(sample), 1.0) * scan.edges;
    if all(weights >= -scan.overlaps) {
        let inside = max(weights, vec3f());
        let nearness = dot(inside, scan.nearnesses) / max(dot(inside, scan.depths), 1e-30);
        let pixel = scan.low + offset;
        if nearness <= 1.0 {
            atomicMax(&sea_depths[SAMPLES * (pixel.y * frame.size.x + pixel.x) + sample], bitcast<u32>(nearness));
        }
    }
}

// Every `stride`th pixel of its box.
fn scan_pixels(scan: Scan, first: u32, stride: u32) {
    for (var number = first; number < scan.span.x * scan.span.y; number += stride) {
        let offset = vec2u(number % scan.span.x, number / scan.span.x);
        scan_sample(scan, offset, 0u);
        scan_sample(scan, offset, 1u);
        scan_sample(scan, offset, 2u);
        scan_sample(scan, offset, 3u);
    }
}
