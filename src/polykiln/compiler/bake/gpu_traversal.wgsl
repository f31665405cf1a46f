// One ray against one piece of the source. gpu_first_hits.wgsl and gpu_gather.wgsl are each appended to this.

struct Batch {
    rows: u32,
    rays_per_row: u32,
    wants_distances: u32,
}

struct Ray {
    origin: vec3f,
    // The distance to a plane across an axis is its coordinate times `over_direction`, plus `offset`.
    over_direction: vec3f,
    offset: vec3f,
    own_from_world: mat3x3f, // the ray runs along its own z
}

struct Hit {
    slot: u32, // in `triangles`
    barycentrics: vec2f,
    distance: f32,
}

@group(0) @binding(0) var<uniform> batch: Batch;
// Two sibling boxes, each as its centre and link, then its half size. The first pair holds the root.
// A link's low bits count a leaf's triangles. The rest give its first slot or, where the count is 0, its children.
@group(1) @binding(0) var<storage, read> pairs: array<array<vec4u, 4>>;
@group(1) @binding(1) var<storage, read> triangles: array<array<f32, 9>>;
@group(1) @binding(2) var<storage, read> faces: array<u32>;

const MISS = 0xffffffffu;
const FAR_AWAY = 1e30;
const MAX_DEPTH = 64;
const COUNT_BITS = 3u;
const COUNT_MASK = 7u;
const DONE = 0xffffffffu;
// A driver may fuse a multiply with an add, so two triangles need not round their shared edge alike.
const EDGE_ROUNDING = 2.4e-7;

var<private> waiting: array<u32, MAX_DEPTH>;

fn number_of(invocation: vec3u) -> u32 {
    return invocation.y * 65536u + invocation.x;
}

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

fn aim(origin: vec3f, direction: vec3f) -> Ray {
    let over_direction = 1.0 / select(direction, vec3f(1e-20), abs(direction) < vec3f(1e-20));
    let across = axes_around(normalize(direction));
    let own_from_world = transpose(mat3x3f(across[0], across[1], direction / dot(direction, direction)));
    return Ray(origin, over_direction, -origin * over_direction, own_from_world);
}

// The distances at which the ray enters and leaves a box. It misses if they are the other way round.
fn span_in(center: vec4u, half_size: vec4u, ray: Ray, far: f32) -> vec2f {
    let to_center = fma(bitcast<vec3f>(center.xyz), ray.over_direction, ray.offset);
    let entries = fma(bitcast<vec3f>(half_size.xyz), -abs(ray.over_direction), to_center);
    let exits = fma(bitcast<vec3f>(half_size.xyz), abs(ray.over_direction), to_center);
    return vec2f(max(max(entries.x, entries.y), max(entries.z, 0.0)), min(min(exits.x, exits.y), min(exits.z, far)));
}

// Tested in the ray's own space, where it cannot slip between two triangles (Woop et al. 2013).
fn nearer_hit(slot: u32, ray: Ray, so_far: Hit) -> Hit {
    let corners = corners_of(slot);
    let a = ray.own_from_world * (corners[0] - ray.origin);
    let b = ray.own_from_world * (corners[1] - ray.origin);
    let c = ray.own_from_world * (corners[2] - ray.origin);
    let forward = vec3f(b.x * c.y, c.x * a.y, a.x * b.y);
    let weights = forward - vec3f(b.y * c.x, c.y * a.x, a.y * b.x);
    let slack = EDGE_ROUNDING * abs(forward);
    if all(weights >= -slack) || all(weights <= slack) {
        let total = weights.x + weights.y + weights.z;
        // Where the total is lost in rounding, the triangle has no area or is seen edge-on.
        if abs(total) > slack.x + slack.y + slack.z {
            let distance = dot(weights, vec3f(a.z, b.z, c.z)) / total;
            if distance >= 0.0 && distance < so_far.distance {
                return Hit(slot, weights.yz / total, distance);
            }
        }
    }
    return so_far;
}

// The nearest hit before `far`, on either side of a triangle; or with `any_will_do`, the first one found.
// Invocations descend together and then test their leaves together (Aila and Laine 2009).
fn trace(origin: vec3f, direction: vec3f, far: f32, any_will_do: bool) -> Hit {
    let ray = aim(origin, direction);
    var hit = Hit(MISS, vec2f(0), far);
    var depth = 0u;
    var link = select(DONE, pairs[0][0].w, dot(direction, direction) > 0.0);
    while link != DONE {
        while (link & COUNT_MASK) == 0u {
            let pair = pairs[link >> COUNT_BITS];
            let in_left = span_in(pair[0], pair[1], ray, hit.distance);
            let in_right = span_in(pair[2], pair[3], ray, hit.distance);
            let meets_left = in_left.x <= in_left.y;
            let meets_right = in_right.x <= in_right.y;
            // What blocks a ray that leaves a surface is seldom beside its origin, so the far box goes first.
            let left_first = meets_left && (!meets_right || (in_left.x <= in_right.x) != any_will_do);
            link = select(pair[2].w, pair[0].w, left_first);
            if meets_left && meets_right {
                waiting[depth] = select(pair[0].w, pair[2].w, left_first);
                depth++;
            }
            if !meets_left && !meets_right {
                link = next_waiting(&depth);
            }
        }
        if link != DONE {
            for (var index = 0u; index < (link & COUNT_MASK); index++) {
                hit = nearer_hit((link >> COUNT_BITS) + index, ray, hit);
            }
            link = select(next_waiting(&depth), DONE, any_will_do && hit.slot != MISS);
        }
    }
    return hit;
}

fn next_waiting(depth: ptr<function, u32>) -> u32 {
    if *depth == 0u {
        return DONE;
    }
    *depth -= 1u;
    return waiting[*depth];
}
