// Square tiles in rings round the camera, fixed in the world. Each ring's cells are twice as wide as the last's.
// Towards its rim a ring's odd corners slide onto its even ones (Strugar's CDLOD), and a corner's place alone decides
// where it goes, so rings meet without a crack.

struct Larges {
    count: atomic<u32>,
    corners: array<mat3x3f>,
}

var<storage, read_write> sea_larges: Larges;
// The plane of the surface over the camera: a point's product with it is its height above the water.
var<storage, read_write> sea_at_camera: vec4f;

const TILE_SIDE = SEA_TILE_CELLS + 1u;
// One for each cell.
const TILE_THREADS = 256u;
// The most that one thread scans.
const SMALL_PIXELS = 640u;

var<workgroup> tile_is_drawn: u32;
var<workgroup> tile_corners: array<vec3f, TILE_SIDE * TILE_SIDE>;

// From a number of the finest cells.
fn place_of(cells: vec2f) -> vec2f {
    return (cells - vec2f(sea.camera_cell)) * SEA_FINEST_CELL - sea.camera_rest;
}

fn tile_distance(tile: vec2i, ring: u32) -> f32 {
    let cells = f32(u32(SEA_TILE_CELLS) << ring);
    return length(vec3f(clamp(vec2f(), place_of(vec2f(tile) * cells), place_of(vec2f(tile + 1) * cells)), sea.level));
}

fn is_tile_in_view(tile: vec2i, ring: u32) -> bool {
    let cells = f32(u32(SEA_TILE_CELLS) << ring);
    let middle = place_of((vec2f(tile) + 0.5) * cells);
    let center = vec3f(middle.x, still_level(middle), middle.y);
    var margin = 1.5 * sea.significant_height + 1.0 + (sea.level - center.y) / 2.0;
    for (var number = 0u; number < sea.wake_count; number++) {
        margin = max(margin, 1.5 * sea.significant_height + sea.wakes[number].width);
    }
    let half = vec3f(1.0, 0.0, 1.0) * cells * SEA_FINEST_CELL / 2.0 + margin;
    var is_seen = true;
    for (var side = 0u; side < 4u; side++) {
        let inward = frame.clip_from_world[3].xyz + frame.clip_from_world[side / 2u].xyz * select(1.0, -1.0, side % 2u == 1u);
        is_seen &= dot(inward, center) + dot(abs(inward), half) > 0.0;
    }
    return is_seen;
}

fn is_tile_drawn(tile: vec2i, ring: u32) -> bool {
    let is_split = ring > sea.first_ring && tile_distance(tile, ring) < ring_radius(ring - 1u);
    return ring <= sea.last_ring && !is_split && tile_distance(tile >> vec2u(1u), ring + 1u) < ring_radius(ring) && is_tile_in_view(tile, ring);
}

fn corner_rest(corner: vec2i, ring: u32) -> vec2f {
    let scale = f32(1u << ring);
    let cells_away = length(vec3f(place_of(vec2f(corner) * scale), sea.level)) / (scale * SEA_FINEST_CELL);
    // The ring within may reach a tile's diagonal past its radius.
    let first = sea.reach / 2.0 + 1.42 * SEA_TILE_CELLS;
    let slide = saturate((cells_away - first) / (sea.reach - 0.1 - first));
    return place_of(vec2f(corner) * scale) - vec2f(corner & vec2i(1)) * slide * scale * SEA_FINEST_CELL;
}

fn plane_over_camera() -> vec4f {
    const STEP = SEA_FINEST_CELL;
    let rest = rest_under(vec2f(), bed_at(vec2f()).x, 12u);
    var points: array<vec3f, 3>;
    for (var number = 0; number < 3; number++) {
        points[number] = surface_point(rest + select(vec2f(), vec2f(STEP), vec2i(number) == vec2i(1, 2)));
    }
    let across = cross(points[2] - points[0], points[1] - points[0]);
    let normal = select(vec3f(0.0, 1.0, 0.0), unit(across), across.y > 0.0);
    return vec4f(normal, -dot(normal, points[0]));
}

fn draw_triangle(corners: mat3x3f) {
    let scan = scan_of(corners);
    if scan.span.x * scan.span.y > SMALL_PIXELS {
        let slot = atomicAdd(&sea_larges.count, 1u);
        if slot < SEA_MOST_LARGES {
            sea_larges.corners[slot] = corners;
            return;
        }
        atomicMin(&sea_larges.count, u32(SEA_MOST_LARGES));
    }
    scan_pixels(scan, 0u, 1u);
}

@compute @workgroup_size(TILE_THREADS)
fn draw_tiles(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {
    let ring = min(sea.first_ring + group.z, sea.last_ring + 1u);
    let own_pair = sea.camera_cell / (2 * SEA_TILE_CELLS << ring);
    let tile = 2 * own_pair + vec2i(group.xy) + 1 - vec2i(groups.xy / 2u);
    if lane == 0u {
        tile_is_drawn = u32(is_tile_drawn(tile, ring));
        if all(group == vec3u()) {
            sea_at_camera = plane_over_camera();
        }
    }
    if workgroupUniformLoad(&tile_is_drawn) == 0u {
        return;
    }
    for (var number = lane; number < TILE_SIDE * TILE_SIDE; number += TILE_THREADS) {
        let corner = tile * SEA_TILE_CELLS + vec2i(vec2u(number % TILE_SIDE, number / TILE_SIDE));
        tile_corners[number] = scan_corner(surface_point(corner_rest(corner, ring)));
    }
    workgroupBarrier();
    let first = lane / SEA_TILE_CELLS * TILE_SIDE + lane % SEA_TILE_CELLS;
    for (var half = 0; half < 2; half++) {
        let third = first + select(1u, TILE_SIDE, half == 1);
        draw_triangle(mat3x3f(tile_corners[first], tile_corners[first + TILE_SIDE + 1u], tile_corners[third]));
    }
}
