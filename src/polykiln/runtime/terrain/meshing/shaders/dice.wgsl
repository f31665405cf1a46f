// A group makes one patch's vertices, and lays it for the tessellator.

var<uniform> frame: Frame;
var<uniform> meshing: Meshing;
var<storage, read> patches: array<Patch>;
var<storage, read> indices: array<u32>;
var<storage, read_write> vertices: array<Vertex>;

const DICERS = 128u;
const SIDE = SEGMENTS + 1u;
// A ray to the sun enters the ground through a face that is turned away from it, so those alone cast every shadow.
// Those up to this cosine are kept too, to darken what lies just behind a crest.
const GRAZING = 0.2;

// Where a vertex is going. Its slope is the surface's, without the relief.
struct Goal {
    position: vec3f,
    is_on_rim: u32,
    slope: vec2f,
}

// These two are by `cell_of` a point.
var<workgroup> goals: array<Goal, SIDE * SIDE>;
var<workgroup> positions: array<vec3f, SIDE * SIDE>;
var<workgroup> triangle_marks: array<u32, 2 * SEGMENTS * SEGMENTS>;
var<workgroup> first_run: u32;

fn cell_of(point: vec2u) -> u32 {
    return SIDE * point.x + point.y;
}

// In steps.
fn offset_in(tile: Patch, point: vec2u) -> vec2i {
    return i32(point.x) * tile.across + i32(point.y) * vec2i(-tile.across.y, tile.across.x);
}

// It depends on the point alone, so patches that share a vertex agree to the bit.
fn goal_at(unclamped: vec2i) -> Goal {
    let rim = rim_point(min(unclamped, ground.end));
    let slope = ground_sample(rim.point, 0u).slope;
    if rim.is_on_rim {
        return Goal(ground_position(rim.point, rim.height), 1u, slope);
    }
    var position = ground_position(rim.point, ground_height(rim.point));
    position.y += ground_relief(rim.point, length(position));
    return Goal(position, 0u, slope);
}

// From a point to either end of the edge that it is new on, or nothing. The middle of a cell lies on one of its
// diagonals, and is a generation older than the middles of its sides.
fn half_edge_at(point: vec2u) -> vec2i {
    let odd = vec2i(point % 2u);
    let diagonal = vec2i(1, select(1, -1, (point.x + point.y) % 4u == 0u)) * i32(meshing.stride - 1u);
    return select(odd, diagonal, odd.x + odd.y == 2);
}

fn progress_in(tile: Patch, point: vec2u) -> f32 {
    let on_seams = select(vec4f(), tile.seams, point.xxyy == vec4u(0u, SEGMENTS, 0u, SEGMENTS));
    return select(tile.progress, dot(on_seams, vec4f(1.0)), any(point % SEGMENTS == vec2u()));
}

// A new vertex starts in the middle of the edge that it cuts. On a seam that has none, one of that edge's ends stands in.
fn morphed(tile: Patch, point: vec2u) -> Goal {
    let half_edge = half_edge_at(point);
    let progress = select(progress_in(tile, point), 1.0, all(half_edge == vec2i()));
    let one = goals[cell_of(vec2u(vec2i(point) - half_edge))];
    let other = goals[cell_of(vec2u(vec2i(point) + half_edge))];
    var own = goals[cell_of(point)];
    if progress == 0.0 {
        return one;
    }
    if progress < 1.0 && own.is_on_rim == 0u {
        // Neighbours may run along an edge in opposite ways, and a compiler may fuse a sum unevenly.
        let middle = (min(one.position, other.position) + max(one.position, other.position)) / 2.0;
        own.position += (middle - own.position) * (1.0 - progress);
        own.slope = mix((one.slope + other.slope) / 2.0, own.slope, progress);
    }
    return own;
}

fn vertex_of(tile: Patch, own: Goal) -> Vertex {
    let normal = pack_direction(vec3f(-own.slope.x, 1.0, -own.slope.y));
    let tangent = pack_tangent(vec4f(1.0, own.slope.x, 0.0, 1.0));
    let rate = f32(1u << ground.cell_bits) / length(vec2f(tile.across)) * exp2((tile.progress - 1.0) * f32(meshing.stride) / 2.0);
    return Vertex(own.position, normal, tangent, 0xFFFFFFFFu, meshing.record, rate, vec4f());
}

// Seams and rims join two of a triangle's corners, and the end of the map flattens all that lie beyond it.
fn has_area(points: mat3x3f) -> bool {
    let is_level = (points[0] == points[1]) & (points[1] == points[2]);
    let is_joined = all(points[0] == points[1]) || all(points[1] == points[2]) || all(points[2] == points[0]);
    return !(is_level.x || is_level.z || is_joined);
}

fn is_left_out(tile: Patch, corner_sum: vec2u) -> bool {
    let centroid = min(tile.origin + offset_in(tile, corner_sum) / 3, ground.end - 1);
    let bits = firstLeadingBit(u32(max(abs(tile.across.x), abs(tile.across.y))));
    return is_in_opening(centroid) || is_ground_hole(centroid, max(bits, ground.cell_bits) - ground.cell_bits);
}

fn marks_for(tile: Patch, pattern: Pattern, triangle: u32) -> u32 {
    let numbers = triangle_at(triangle_address(pattern, triangle));
    let a = pattern_point(pattern, numbers.x);
    let b = pattern_point(pattern, numbers.y);
    let c = pattern_point(pattern, numbers.z);
    let points = mat3x3f(positions[cell_of(a)], positions[cell_of(b)], positions[cell_of(c)]);
    let normal = cross(points[1] - points[0], points[2] - points[0]);
    let is_sunlit = meshing.culls == 1u && dot(unit(normal), frame.toward_sun) > GRAZING;
    let eyes = select(tile.eyes, tile.eyes & 1u, is_sunlit);
    if eyes == 0u || !has_area(points) || is_left_out(tile, a + b + c) {
        return 0u;
    }
    // A corner that slides along a rim can turn a triangle over.
    let is_on_rim = goals[cell_of(a)].is_on_rim | goals[cell_of(b)].is_on_rim | goals[cell_of(c)].is_on_rim;
    return eyes | is_on_rim << IS_TWO_SIDED;
}

@compute @workgroup_size(DICERS)
fn dice(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = patches[group.x];
    let pattern = pattern_of(meshing.pattern);
    let first_vertex = meshing.first_vertex + pattern.point_count * group.x;
    if thread == 0u {
        first_run = take_runs(pattern);
    }
    for (var number = thread; number < pattern.point_count; number += DICERS) {
        let point = pattern_point(pattern, number);
        goals[cell_of(point)] = goal_at(tile.origin + offset_in(tile, point));
    }
    workgroupBarrier();
    for (var number = thread; number < pattern.point_count; number += DICERS) {
        let point = pattern_point(pattern, number);
        let own = morphed(tile, point);
        positions[cell_of(point)] = own.position;
        vertices[first_vertex + number] = vertex_of(tile, own);
    }
    workgroupBarrier();
    for (var triangle = thread; triangle < pattern.triangle_count; triangle += DICERS) {
        triangle_marks[triangle] = marks_for(tile, pattern, triangle);
    }
    workgroupBarrier();
    if thread < run_count_of(pattern) {
        var marks = vec2u();
        for (var triangle = 0u; triangle < RUN_LENGTH; triangle++) {
            marks |= run_marks(triangle, triangle_marks[RUN_LENGTH * thread + triangle]);
        }
        lay_run(LaidTile(pattern, first_vertex, meshing.stream, false), first_run, thread, marks);
    }
}
