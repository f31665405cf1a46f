// One ray against one piece of the source. gpu_first_hits.wgsl and gpu_gather.wgsl are each appended to this.

struct Batch {
    rows: u32,
    rays_per_row: u32,
    wants_distances: u32,
}

// As geometry/bvh.py describes it.
struct Node {
    low: vec3f,
    first: u32,
    high: vec3f,
    count: u32,
}

struct Hit {
    slot: u32, // in `triangles`
    barycentrics: vec2f,
    distance: f32,
}

@group(0) @binding(0) var<uniform> batch: Batch;
@group(1) @binding(0) var<storage, read> nodes: array<Node>;
@group(1) @binding(1) var<storage, read> triangles: array<array<f32, 9>>;
@group(1) @binding(2) var<storage, read> faces: array<u32>;

const MISS = 0xffffffffu;
const FAR_AWAY = 1e30;
const MAX_DEPTH = 64;
// Boxes are widened by these, in the working frame and along the ray, so that rounding never hides a triangle.
const BOX_MARGIN = 2e-7;
const BOX_STRETCH = 1.000001;
// A driver may fuse a multiply with an add, so two triangles need not round their shared edge alike.
const EDGE_ROUNDING = 2.4e-7;

fn corners_of(slot: u32) -> mat3x3f {
    let t = triangles[slot];
    return mat3x3f(t[0], t[1], t[2], t[3], t[4], t[5], t[6], t[7], t[8]);
}

// The x and y axes, turned by the shortest rotation that takes the nearer of +z and -z to this unit vector.
fn axes_around(normal: vec3f) -> mat2x3f {
    let bisector = vec3f(normal.xy, normal.z + select(-1.0, 1.0, normal.z >= 0.0));
    let fold = -1.0 / (1.0 + abs(normal.z));
    return mat2x3f(vec3f(1, 0, 0) + bisector * (normal.x * fold), vec3f(0, 1, 0) + bisector * (normal.y * fold));
}

// The distance at which the ray enters the node's box, or FAR_AWAY.
fn entry_into(node: Node, origin: vec3f, over_direction: vec3f, far: f32) -> f32 {
    let to_low = (node.low - (origin + BOX_MARGIN)) * over_direction;
    let to_high = (node.high - (origin - BOX_MARGIN)) * over_direction;
    let entries = min(to_low, to_high);
    let exits = max(to_low, to_high);
    let entry = max(max(entries.x, entries.y), max(entries.z, 0.0));
    return select(FAR_AWAY, entry, entry <= min(min(exits.x, exits.y), min(exits.z, far)) * BOX_STRETCH);
}

// The nearest hit before `far`, on either side of a triangle; or with `any_will_do`, the first one found.
// Triangles are tested in the ray's own space, where it cannot slip between two of them (Woop et al. 2013).
fn trace(origin: vec3f, direction: vec3f, far: f32, any_will_do: bool) -> Hit {
    var hit = Hit(MISS, vec2f(0), far);
    if !(dot(direction, direction) > 0.0) {
        return hit;
    }
    let over_direction = 1.0 / select(direction, vec3f(1e-20), abs(direction) < vec3f(1e-20));
    let across = axes_around(normalize(direction));
    let ray_from_world = transpose(mat3x3f(across[0], across[1], direction / dot(direction, direction)));

    var waiting: array<u32, MAX_DEPTH>;
    var depth = 0u;
    var first = nodes[0].first;
    var count = nodes[0].count;
    loop {
        if count == 0u {
            let left = nodes[first];
            let right = nodes[first + 1u];
            let to_left = entry_into(left, origin, over_direction, hit.distance);
            let to_right = entry_into(right, origin, over_direction, hit.distance);
            let left_first = to_left <= to_right;
            if max(to_left, to_right) < FAR_AWAY {
                waiting[depth] = first + u32(left_first);
                depth++;
            }
            if min(to_left, to_right) < FAR_AWAY {
                first = select(right.first, left.first, left_first);
                count = select(right.count, left.count, left_first);
                continue;
            }
        }
        for (var slot = first; slot < first + count; slot++) {
            let corners = corners_of(slot);
            let a = ray_from_world * (corners[0] - origin);
            let b = ray_from_world * (corners[1] - origin);
            let c = ray_from_world * (corners[2] - origin);
            let forward = vec3f(b.x * c.y, c.x * a.y, a.x * b.y);
            let backward = vec3f(b.y * c.x, c.y * a.x, a.y * b.x);
            let weights = forward - backward;
            let slack = EDGE_ROUNDING * abs(forward);
            let total = weights.x + weights.y + weights.z;
            // Where the total is lost in rounding, the triangle has no area or is seen edge-on.
            if (all(weights >= -slack) || all(weights <= slack)) && abs(total) > slack.x + slack.y + slack.z {
                let distance = dot(weights, vec3f(a.z, b.z, c.z)) / total;
                if distance >= 0.0 && distance < hit.distance {
                    hit = Hit(slot, weights.yz / total, distance);
                }
            }
        }
        if depth == 0u || (any_will_do && hit.slot != MISS) {
            break;
        }
        depth--;
        first = nodes[waiting[depth]].first;
        count = nodes[waiting[depth]].count;
    }
    return hit;
}
