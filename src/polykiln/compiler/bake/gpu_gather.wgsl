// Occlusion, bent normals and thickness: the same fans of rays as `_gather` in tracing.py, an invocation to a ray.

struct Probe {
    origin: vec3f,
    ray_count: f32,
    normal: vec3f,
    polar_shift: f32,
    face_normal: vec3f,
    turn_shift: f32,
}

@group(0) @binding(1) var<storage, read> probes: array<Probe>;
@group(0) @binding(2) var<storage, read_write> means: array<vec4f>;
// Of each ray, to the nearest hit in the pieces traced so far.
@group(0) @binding(3) var<storage, read_write> distances: array<f32>;

const TAU = 6.283185307;
// The golden ratio's turn, in 32-bit fixed point, which stays exact for any number of rays.
const TURN_PER_RAY = 2654435769u;

fn direction_of(probe: Probe, ray: u32) -> vec3f {
    let spread = (f32(ray) + probe.polar_shift) / probe.ray_count;
    let turn = f32(ray * TURN_PER_RAY) / 4294967296.0 + probe.turn_shift;
    let angle = TAU * (turn - round(turn)); // WGSL's sine is accurate only within half a turn of 0
    let sideways = axes_around(probe.normal) * vec2f(cos(angle), sin(angle));
    let direction = probe.normal * sqrt(max(1.0 - spread, 0.0)) + sideways * sqrt(spread);
    return direction - probe.face_normal * (2.0 * min(dot(direction, probe.face_normal), 0.0));
}

@compute @workgroup_size(64)
fn clear_fans(@builtin(global_invocation_id) id: vec3u) {
    distances[id.x] = FAR_AWAY;
}

// Once for each piece of the source.
@compute @workgroup_size(64)
fn trace_fans(@builtin(global_invocation_id) id: vec3u) {
    let row = id.x / batch.rays_per_row;
    let ray = id.x % batch.rays_per_row;
    let any_will_do = batch.wants_distances == 0u;
    if row >= batch.rows || (any_will_do && distances[id.x] < FAR_AWAY) {
        return;
    }
    let probe = probes[row];
    if ray < u32(probe.ray_count) {
        distances[id.x] = trace(probe.origin, direction_of(probe, ray), distances[id.x], any_will_do).distance;
    }
}

@compute @workgroup_size(64)
fn average_fans(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= batch.rows {
        return;
    }
    let probe = probes[id.x];
    var total = vec4f(0);
    for (var ray = 0u; ray < u32(probe.ray_count); ray++) {
        let distance = distances[id.x * batch.rays_per_row + ray];
        if batch.wants_distances != 0u {
            total.w += select(0.0, distance, distance < FAR_AWAY);
        } else if distance >= FAR_AWAY {
            total += vec4f(direction_of(probe, ray), 1.0);
        }
    }
    means[id.x] = total / max(probe.ray_count, 1.0);
}
