// A group makes one patch's vertices, and adds its triangles to the list of each eye that they may show in.

var<uniform> frame: Frame;
var<uniform> meshing: Meshing;
var<storage, read> counts: array<u32>;
var<storage, read> patches: array<Patch>;
var<storage, read_write> vertices: array<Vertex>;
var<storage, read_write> indices: array<u32>;
var<storage, read_write> draws: array<atomic<u32>>;

const DICERS = 128u;
// A ray to the sun enters the ground through a face that is turned away from it, so those alone cast every shadow.
// Those up to this cosine are kept too, to darken what lies just behind a crest.
const GRAZING = 0.2;
// A thread takes a run of triangles, and keeps its order, in which vertices are soon used again.
const RUN = u32(TRIANGLES) / DICERS;

// Where a vertex is going. Its slope is the surface's, without the relief.
struct Goal {
    position: vec3f,
    is_on_rim: u32,
    slope: vec2f,
}

// Where it is, and which vertex stands for it.
struct Corner {
    position: vec3f,
    number: u32,
}

var<workgroup> goals: array<Goal, POINTS>;
var<workgroup> corners: array<Corner, POINTS>;
var<workgroup> kept_counts: array<atomic<u32>, EYES>;
var<workgroup> first_indices: array<u32, EYES>;

// In steps, to the place in a word's first two bytes.
fn offset_in(tile: Patch, word: u32) -> vec2i {
    return i32(word & 255u) * tile.across + i32((word >> 8u) & 255u) * vec2i(-tile.across.y, tile.across.x);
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

// A new vertex starts in the middle of the edge that it cuts. On a seam that has none, one of that edge's ends stands in.
fn morph(tile: Patch, number: u32, first_vertex: u32) {
    let seam = indices[meshing.first_point + 2u * number] >> 16u;
    let ends = (vec2u(indices[meshing.first_point + 2u * number + 1u]) >> vec2u(0u, 16u)) & vec2u(0xFFFFu);
    let progress = select(tile.seams[(seam + 3u) % 4u], tile.progress, seam == 0u);
    let one = goals[ends.x];
    let other = goals[ends.y];
    var own = goals[number];
    let is_new = ends.x != ends.y;
    if is_new && progress == 0.0 {
        corners[number] = Corner(one.position, ends.x);
        return;
    }
    if is_new && progress < 1.0 && own.is_on_rim == 0u {
        // Neighbours may run along an edge in opposite ways, and a compiler may fuse a sum unevenly.
        let middle = (min(one.position, other.position) + max(one.position, other.position)) / 2.0;
        own.position += (middle - own.position) * (1.0 - progress);
        own.slope = mix((one.slope + other.slope) / 2.0, own.slope, progress);
    }
    corners[number] = Corner(own.position, number);
    let normal = pack_direction(vec3f(-own.slope.x, 1.0, -own.slope.y));
    let tangent = pack_tangent(vec4f(1.0, own.slope.x, 0.0, 1.0));
    let rate = f32(1u << ground.cell_bits) / length(vec2f(tile.across)) * exp2((tile.progress - 1.0) * STRIDE / 2.0);
    vertices[first_vertex + number] = Vertex(own.position, normal, tangent, 0xFFFFFFFFu, meshing.record, rate, vec4f());
}

fn points_of(triangle: u32) -> vec3u {
    return (vec3u(indices[meshing.first_triangle + 2u * triangle]) >> vec3u(0u, 10u, 20u)) & vec3u(1023u);
}

// Seams and rims join two of a triangle's corners, and the end of the map flattens all that lie beyond it.
fn has_area(points: mat3x3f) -> bool {
    let is_level = (points[0] == points[1]) & (points[1] == points[2]);
    let is_joined = all(points[0] == points[1]) || all(points[1] == points[2]) || all(points[2] == points[0]);
    return !(is_level.x || is_level.z || is_joined);
}

fn is_left_out(tile: Patch, triangle: u32) -> bool {
    let centroid = min(tile.origin + offset_in(tile, indices[meshing.first_triangle + 2u * triangle + 1u]) / 3, ground.end - 1);
    let bits = firstLeadingBit(u32(max(abs(tile.across.x), abs(tile.across.y))));
    return is_in_opening(centroid) || is_ground_hole(centroid, max(bits, ground.cell_bits) - ground.cell_bits);
}

// A bit for each eye.
fn eyes_showing(tile: Patch, triangle: u32) -> u32 {
    let numbers = points_of(triangle);
    let points = mat3x3f(corners[numbers.x].position, corners[numbers.y].position, corners[numbers.z].position);
    if !has_area(points) {
        return 0u;
    }
    // A corner that slides along a rim can turn a triangle over.
    let front = f32((goals[numbers.x].is_on_rim | goals[numbers.y].is_on_rim | goals[numbers.z].is_on_rim) == 0u);
    let normal = cross(points[1] - points[0], points[2] - points[0]);
    let is_sunlit = meshing.culls == 1u && dot(unit(normal), frame.toward_sun) > GRAZING;
    var showing = 0u;
    for (var eyes = select(tile.eyes, tile.eyes & 1u, is_sunlit); eyes != 0u; eyes &= eyes - 1u) {
        showing |= u32(meshing.culls == 0u || may_show(points, firstTrailingBit(eyes), front)) << firstTrailingBit(eyes);
    }
    if showing == 0u || is_left_out(tile, triangle) {
        return 0u;
    }
    return showing;
}

// Where the eyes before this one may have filled the room to.
fn indices_before(eye: u32) -> u32 {
    var count = 0u;
    for (var earlier = 0u; earlier < eye; earlier++) {
        count += 3u * TRIANGLES * counts[FIRST_EYE + earlier];
    }
    return count;
}

// Makes room in an eye's list. If they would not all fit, the cascades share the first one's, which always does.
fn allot(eye: u32, is_shared: bool, is_first_patch: bool) {
    let list = select(eye, min(eye, 1u), is_shared);
    let count = atomicLoad(&kept_counts[list]);
    let first = meshing.first_index + indices_before(list);
    if count > 0u {
        first_indices[eye] = first + atomicAdd(&draws[DRAW_WORDS * eye], count);
    }
    if is_first_patch {
        atomicStore(&draws[DRAW_WORDS * eye + 2u], first);
    }
}

@compute @workgroup_size(DICERS)
fn dice(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let tile = patches[group.x];
    let first_vertex = meshing.first_vertex + POINTS * group.x;
    let is_shared = indices_before(EYES) > meshing.index_room;
    if thread < EYES {
        atomicStore(&kept_counts[thread], 0u);
    }
    for (var number = thread; number < POINTS; number += DICERS) {
        goals[number] = goal_at(tile.origin + offset_in(tile, indices[meshing.first_point + 2u * number]));
    }
    workgroupBarrier();
    for (var number = thread; number < POINTS; number += DICERS) {
        morph(tile, number, first_vertex);
    }
    workgroupBarrier();
    // A byte for each cascade, with a bit for each triangle of the run.
    var in_cascades = 0u;
    var in_view = 0u;
    for (var number = 0u; number < RUN; number++) {
        let eyes = eyes_showing(tile, RUN * thread + number);
        in_view |= (eyes & 1u) << number;
        in_cascades |= select(((eyes >> 1u) * 0x204081u) & 0x1010101u, u32(eyes > 1u), is_shared) << number;
    }
    var kept: array<vec2u, EYES>;
    for (var eye = 0u; eye < EYES; eye++) {
        let bits = select((in_cascades >> (8u * ((eye + 3u) % 4u))) & 255u, in_view, eye == 0u);
        kept[eye] = vec2u(bits, 0u);
        if bits != 0u {
            kept[eye].y = atomicAdd(&kept_counts[eye], 3u * countOneBits(bits));
        }
    }
    workgroupBarrier();
    if thread < EYES {
        allot(thread, is_shared, group.x == 0u);
    }
    workgroupBarrier();
    for (var eye = 0u; eye < EYES; eye++) {
        var next = first_indices[eye] + kept[eye].y;
        for (var bits = kept[eye].x; bits != 0u; bits &= bits - 1u) {
            let numbers = points_of(RUN * thread + firstTrailingBit(bits));
            for (var corner = 0u; corner < 3u; corner++) {
                indices[next + corner] = first_vertex + corners[numbers[corner]].number;
            }
            next += 3u;
        }
    }
}
