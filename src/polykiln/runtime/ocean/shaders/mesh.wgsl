// Square tiles in rings round the camera, fixed in the world. Each ring's cells are twice as wide as the last's.
// Towards its rim a ring's odd corners slide onto its even ones (Strugar's CDLOD), and a corner's place alone decides
// where it goes, so rings meet without a crack.

// The arguments of an indexed draw, with an instance for each tile.
var<storage, read_write> sea_draw: array<atomic<u32>, 5>;
var<storage, read_write> sea_corners: array<vec4f>;
// The plane of the surface over the camera: a point's product with it is its height above the water.
var<storage, read_write> sea_at_camera: vec4f;

const TILE_SIDE = SEA_TILE_CELLS + 1u;
const NO_SLOT = 0xFFFFFFFFu;

var<workgroup> tile_slot: u32;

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

@compute @workgroup_size(64)
fn place_tiles(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {
    let ring = min(sea.first_ring + group.z, sea.last_ring + 1u);
    let own_pair = sea.camera_cell / (2 * SEA_TILE_CELLS << ring);
    let tile = 2 * own_pair + vec2i(group.xy) + 1 - vec2i(groups.xy / 2u);
    if lane == 0u {
        tile_slot = NO_SLOT;
        if is_tile_drawn(tile, ring) {
            tile_slot = atomicAdd(&sea_draw[1], 1u);
            atomicMin(&sea_draw[1], u32(SEA_MOST_TILES));
        }
        if all(group == vec3u()) {
            sea_at_camera = plane_over_camera();
        }
    }
    let slot = workgroupUniformLoad(&tile_slot);
    for (var number = lane; slot < SEA_MOST_TILES && number < TILE_SIDE * TILE_SIDE; number += 64u) {
        let corner = tile * SEA_TILE_CELLS + vec2i(vec2u(number % TILE_SIDE, number / TILE_SIDE));
        sea_corners[slot * TILE_SIDE * TILE_SIDE + number] = vec4f(surface_point(corner_rest(corner, ring)), 1.0) * frame.clip_from_world;
    }
}
