// Occlusion, bent normals and thickness: the same fans of rays as `_gather` in tracing.py.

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

// Each invocation takes so many rays, side by side with those of its neighbours.
const ROUNDS = 4u;
const TAU = 6.283185307;
// The golden ratio's turn, in 32-bit fixed point, which stays exact for any number of rays.
const TURN_PER_RAY = 2654435769u;

fn direction_of(probe: Probe, ray: u32) -> vec3f {
    let spread = (f32(ray) + probe.polar_shift) / probe.ray_count;
    let turn = f32(ray * TURN_PER_RAY) / 4294967296.0 + probe.turn_shift;
    let angle = TAU * (fract(turn + 0.5) - 0.5); // WGSL's sine is accurate only within half a turn of 0
    let sideways = axes_around(probe.normal) * vec2f(cos(angle), sin(angle));
    let direction = probe.normal * sqrt(max(1.0 - spread, 0.0)) + sideways * sqrt(spread);
    return direction - probe.face_normal * (2.0 * min(dot(direction, probe.face_normal), 0.0));
}

fn ray_index(invocation: u32, round: u32) -> u32 {
    return (invocation / 64u * ROUNDS + round) * 64u + invocation % 64u;
}

fn trace_fan_rays(invocation: u32, any_will_do: bool) {
    for (var round = 0u; round < ROUNDS; round++) {
        let index = ray_index(invocation, round);
        let row = index / batch.rays_per_row;
        let ray = index % batch.rays_per_row;
        if row < batch.rows && ray < u32(probes[row].ray_count) && !(any_will_do && distances[index] < FAR_AWAY) {
            let probe = probes[row];
            distances[index] = trace(probe.origin, direction_of(probe, ray), distances[index], any_will_do).distance;
        }
    }
}

@compute @workgroup_size(64)
fn clear_fans(@builtin(global_invocation_id) id: vec3u) {
    for (var round = 0u; round < ROUNDS; round++) {
        distances[ray_index(number_of(id), round)] = FAR_AWAY;
    }
}

// One of these two runs once for each piece of the source.
@compute @workgroup_size(64)
fn find_blockers(@builtin(global_invocation_id) id: vec3u) {
    trace_fan_rays(number_of(id), true);
}

@compute @workgroup_size(64)
fn find_distances(@builtin(global_invocation_id) id: vec3u) {
    trace_fan_rays(number_of(id), false);
}

@compute @workgroup_size(64)
fn average_fans(@builtin(global_invocation_id) id: vec3u) {
    let row = number_of(id);
    if row >= batch.rows {
        return;
    }
    let probe = probes[row];
    var total = vec4f(0);
    for (var ray = 0u; ray < u32(probe.ray_count); ray++) {
        let distance = distances[row * batch.rays_per_row + ray];
        if batch.wants_distances != 0u {
            total.w += select(0.0, distance, distance < FAR_AWAY);
        } else if distance >= FAR_AWAY {
            total += vec4f(direction_of(probe, ray), 1.0);
        }
    }
    means[row] = total / max(probe.ray_count, 1.0);
}
