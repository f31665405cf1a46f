// Samples a window finely, and compares each coarser lattice with that.

var<storage, read> windows: array<Window>;
var<storage, read_write> findings: array<Finding>;

// A sliver's plane says little, so some of a slide always counts.
const LEAST_OF_SLIDE = 0.125;
const SIDE = 1u << WINDOW_LEVEL;
const POINT_COUNT = (SIDE + 1u) * (SIDE + 2u) / 2u;

var<workgroup> points: array<vec3f, POINT_COUNT>;
// Where the patch's own pattern has put each or, on a textured cage, its UVs.
var<workgroup> places: array<vec2f, POINT_COUNT>;
// The bits of floats that are not negative, which sort as the floats do.
var<workgroup> errors: array<atomic<u32>, 4 * WINDOW_LEVEL>;
var<workgroup> stitches: array<atomic<u32>, 8 * STITCHED_DEPTHS>;
var<workgroup> amplitude: atomic<u32>;
var<workgroup> jump: atomic<u32>;

fn steps_of(number: u32) -> vec2u {
    let row = u32((sqrt(f32(8u * number + 2u)) - 1.0) / 2.0);
    return vec2u(row, number - row * (row + 1u) / 2u);
}

fn number_of(steps: vec2u) -> u32 {
    return steps.x * (steps.x + 1u) / 2u + steps.y;
}

fn sample_point(window: Window, number: u32) {
    let point = point_in(window.origin, window.is_inverted, steps_of(number) << vec2u(ONE_BITS - window.depth - window.level));
    let own = Place(window.instance, window.patch_number, point);
    let owner = owner_of(own);
    var place = owner;
    var first: vec3f;
    var last: vec3f;
    var uv: vec2f;
    for (var turn = 0u; turn <= u32(owner.patch_number != own.patch_number); turn++) {
        let spot = spot_at(place, 0.0);
        atomicMax(&amplitude, bitcast<u32>(length(spot.offset)));
        last = spot.footing.position + spot.offset;
        uv = spot.footing.uvs.xy;
        first = select(first, last, turn == 0u);
        place = own;
    }
    atomicMax(&jump, bitcast<u32>(distance(first, last)));
    points[number] = last;
    places[number] = select(patterned(own).yz, uv, instances[window.instance].first_points.y != NOWHERE);
}

// From the triangle's point with these weights or, if that is nearer, from its point with the same UVs. Where nothing
// on the surface would show that a point `may_slide` along it, from the triangle's plane.
fn error_of(number: u32, corners: vec3u, weights: vec3f, may_slide: bool) -> f32 {
    let edges = mat2x3f(points[corners.y] - points[corners.x], points[corners.z] - points[corners.x]);
    let one = places[corners.y] - places[corners.x];
    let other = places[corners.z] - places[corners.x];
    let place = places[number] - places[corners.x];
    let area = determinant(mat2x2f(one, other));
    let moved = vec2f(determinant(mat2x2f(place, other)), determinant(mat2x2f(one, place))) / area;
    let point = points[number] - points[corners.x];
    let error = min(distance(edges * weights.yz, point), select(distance(edges * moved, point), 3e38, area == 0.0));
    return select(error, max(abs(dot(point, unit(cross(unit(edges[0]), unit(edges[1]))))), LEAST_OF_SLIDE * error), may_slide);
}

fn may_slide_at(window: Window, edge: u32) -> bool {
    let instance = &instances[window.instance];
    let is_border = edge != INSIDE && patches[window.patch_number].edges[min(edge, 2u)] == 3u * window.patch_number + edge;
    return (*instance).surface == SURFACE_LIMIT && (*instance).first_points.y == NOWHERE && !is_border;
}

// The pattern one level finer than this depth, but for the `coarse` edges. Its long triangles lie across the lattice, so
// on a saddle they stray further than the even ones of either level. Each thread takes some of its triangles.
fn compare_stitched(window: Window, depth: u32, coarse: u32, thread: u32) {
    let pattern = pattern_of(stitched_number(depth + 1u, (vec3u(coarse) >> vec3u(2u, 1u, 0u)) & vec3u(1u)));
    let size = 1u << (window.level - depth - 1u);
    let parts = min(size, 4u);
    var most = 0.0;
    for (var triangle = thread; triangle < pattern.triangle_count; triangle += 32u) {
        let numbers = triangle_at(triangle_address(pattern, triangle));
        let a = pattern_point(pattern, numbers.x);
        let b = pattern_point(pattern, numbers.y);
        let c = pattern_point(pattern, numbers.z);
        let i = vec3u(a.x, b.x, c.x) * size;
        let j = vec3u(a.y, b.y, c.y) * size;
        let corners = i * (i + 1u) / 2u + j;
        let has_area = i.x * j.y + i.y * j.z + i.z * j.x != j.x * i.y + j.y * i.z + j.z * i.x;
        for (var number = 0u; has_area && number < (parts + 1u) * (parts + 2u) / 2u; number++) {
            let own = steps_of(number);
            let shares = vec3u(parts - own.x, own.x - own.y, own.y);
            let steps = vec2u(dot(i, shares), dot(j, shares)) / parts;
            let may_slide = may_slide_at(window, edge_under(steps << vec2u(ONE_BITS - window.level)));
            most = max(most, error_of(number_of(steps), corners, vec3f(shares) / f32(parts), may_slide));
        }
    }
    atomicMax(&stitches[8u * depth + coarse], bitcast<u32>(most));
}

fn compare(window: Window, steps: vec2u) {
    let edge = edge_under(steps << vec2u(ONE_BITS - window.level));
    let may_slide = may_slide_at(window, edge);
    for (var level = 0u; level < window.level; level++) {
        let size = 1u << (window.level - level);
        let cell = min(steps / size * size, vec2u((1u << window.level) - size));
        let rest = vec2f(steps - cell) / f32(size);
        let middle = point_in(cell, u32(rest.y > rest.x), vec2u(size, 0u));
        let corners = vec3u(number_of(cell), number_of(middle), number_of(cell + size));
        let error = error_of(number_of(steps), corners, weights_of(select(rest, rest.yx, rest.y > rest.x)), may_slide);
        atomicMax(&errors[4u * level + edge], bitcast<u32>(error));
    }
}

@compute @workgroup_size(32)
fn measure(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let window = windows[group.x];
    let count = ((1u << window.level) + 1u) * ((1u << window.level) + 2u) / 2u;
    // wgpu does not clear a group's memory.
    atomicStore(&errors[thread % (4u * WINDOW_LEVEL)], 0u);
    atomicStore(&stitches[thread % (8u * STITCHED_DEPTHS)], 0u);
    atomicStore(&amplitude, 0u);
    atomicStore(&jump, 0u);
    workgroupBarrier();
    for (var number = thread; number < count; number += 32u) {
        sample_point(window, number);
    }
    workgroupBarrier();
    for (var number = thread; number < count; number += 32u) {
        compare(window, steps_of(number));
    }
    if HAS_CAGES && window.depth == 0u {
        for (var number = 0u; number < 8u * STITCHED_DEPTHS; number++) {
            compare_stitched(window, number / 8u, number % 8u, (thread + 4u * number) % 32u);
        }
    }
    workgroupBarrier();
    let finding = &findings[group.x];
    if thread < 8u * STITCHED_DEPTHS {
        (*finding).stitches[thread] = bitcast<f32>(atomicLoad(&stitches[thread]));
    }
    if thread < WINDOW_LEVEL {
        let at = 4u * thread;
        let bits = vec4u(atomicLoad(&errors[at]), atomicLoad(&errors[at + 1u]), atomicLoad(&errors[at + 2u]), atomicLoad(&errors[at + 3u]));
        (*finding).errors[thread] = bitcast<vec4f>(vec4u(bits.xyz, max(max(bits.x, bits.y), max(bits.z, bits.w))));
    }
    if thread < 6u && window.depth == 0u {
        var direction = vec3f();
        direction[thread / 2u] = f32(thread & 1u) - 0.5;
        var extreme = points[0];
        for (var number = 1u; number < count; number++) {
            extreme = select(extreme, points[number], dot(points[number] - extreme, direction) > 0.0);
        }
        (*finding).extremes[thread] = vec4f(extreme, 1.0);
    }
    if thread == 0u {
        (*finding).amplitude = bitcast<f32>(atomicLoad(&amplitude));
        (*finding).jump = bitcast<f32>(atomicLoad(&jump));
    }
}
