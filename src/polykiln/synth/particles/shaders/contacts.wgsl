// One move of the particles that collide: they are gathered by cell, pushed by those that they touch, and swept.
// Their order within a cell is a matter of chance. So pushes are summed as integers, which no order changes.

var<storage, read> starts: array<u32>;
var<storage, read_write> gathered: array<vec4u>;

// Those in a fuller cell pass through all others, so that a crowd in one spot has a bounded cost.
const FULLEST_CELL = 64u;
// To a metre a second.
const PUSH_UNITS = 65536.0;
// All of a grain's contacts push at once, and together they must not overshoot (Tonge et al. 2012).
const FULL_CONTACTS = 2.5;
// Of the sliding between two grains, the most that one move takes away.
const GRIP = 0.5;
// In metres a second: the least at which two bounce, and the most at which two that bear no load are parted.
const LEAST_BOUNCE = 0.3;
const PARTING = 0.1;
// The shares of a pile's friction that are not already there between its grains: over a speed, and under it.
const BEDDING = 0.6;
const BEDDING_AT_REST = 1.0;
const CREEP = 0.02;

struct Touches {
    push: vec3i,
    count: u32,
    is_borne: bool,
}

@compute @workgroup_size(GROUP_SIZE)
fn gather_by_cell(@builtin(global_invocation_id) at: vec3u) {
    if at.x >= flock.slots || grains[at.x].w == 0u {
        return;
    }
    let place = grains[at.x];
    let motion = grains[flock.slots + at.x];
    let bucket = bucket_of(cell_of(bitcast<vec3f>(place.xyz)), motion.w);
    // This leaves every tally at 0 again.
    let to = starts[bucket] + atomicSub(&tallies[bucket], 1u) - 1u;
    gathered[to] = place;
    gathered[flock.slots + to] = motion;
    gathered[2u * flock.slots + to] = grains[2u * flock.slots + at.x];
}

// The change in a grain's velocity. The other finds the opposite impulse, so that momentum is kept.
fn push_from(grain: Grain, apart: vec3f, radius: f32, motion: vec4u) -> vec3f {
    let distance = length(apart);
    let normal = apart / distance;
    let relative = grain.velocity - bitcast<vec3f>(motion.xyz);
    let approach = -dot(relative, normal);
    let material = (unpack4x8unorm(grain.state).zw + unpack4x8unorm(motion.w).zw) / 2.0;
    let counts = vec2f(vec2u(grain.state, motion.w) & vec2u(CONTACTS));
    let load = select(1.0, max(counts.x + counts.y - 2.0, 1.0), (grain.state & motion.w & IS_BORNE) != 0u);
    let parting = min((grain.radius + radius - distance) / flock.move_seconds, PARTING * load * load);
    let square_on = max(approach + max(parting, select(0.0, material.x * approach, approach > LEAST_BOUNCE)), 0.0);
    let sliding = relative + approach * normal;
    let rubbed = min(GRIP, material.y * square_on * inverseSqrt(max(dot(sliding, sliding), 1e-18)));
    let ratio = grain.radius / radius;
    let share = FULL_CONTACTS / (max(max(counts.x, counts.y), FULL_CONTACTS) * (1.0 + ratio * ratio * ratio));
    return share * (square_on * normal - rubbed * sliding);
}

fn touches_of(grain: Grain) -> Touches {
    var touches: Touches;
    let cell = cell_of(grain.position);
    let own = bucket_of(cell, grain.state);
    if starts[own + 1u] - starts[own] > FULLEST_CELL {
        return touches;
    }
    // Of the 27 cells round it. Three along X lie together, and are mostly searched as one.
    for (var near = 0u; near < 27u; ) {
        let terms = (vec3u(near % 3u, near / 9u, near / 3u % 3u) - 1u) * flock.cell_strides;
        let bucket = bucket_of(cell + terms.x + terms.y + terms.z, grain.state);
        var at = starts[bucket];
        var end = starts[bucket + 3u];
        if near % 3u == 0u && (bucket & (flock.cell_count - 1u)) + 3u <= flock.cell_count && end - at <= FULLEST_CELL {
            near += 3u;
        } else {
            near += 1u;
            end = select(starts[bucket + 1u], at, starts[bucket + 1u] - at > FULLEST_CELL);
        }
        // First which of them touch, and then how hard: lanes that run together then do the dear part together.
        for (; at < end; at += 32u) {
            var touching = 0u;
            for (var other = at; other < min(at + 32u, end); other++) {
                let place = bitcast<vec4f>(gathered[other]);
                let apart = grain.position - place.xyz;
                let square = dot(apart, apart);
                touching |= u32(square < (grain.radius + place.w) * (grain.radius + place.w) && square > 1e-20) << (other - at);
            }
            for (; touching != 0u; touching &= touching - 1u) {
                let other = at + firstTrailingBit(touching);
                let place = bitcast<vec4f>(gathered[other]);
                let motion = gathered[flock.slots + other];
                touches.push += vec3i(round(push_from(grain, grain.position - place.xyz, place.w, motion) * PUSH_UNITS));
                touches.count++;
                touches.is_borne |= (motion.w & IS_BORNE) != 0u && place.y < grain.position.y;
            }
        }
    }
    return touches;
}

@compute @workgroup_size(GROUP_SIZE)
fn collide(@builtin(global_invocation_id) at: vec3u) {
    if at.x >= starts[2u * flock.cell_count] {
        if at.x < flock.slots {
            grains[at.x] = vec4u();
        }
        return;
    }
    var grain = grain_from(gathered[at.x], gathered[flock.slots + at.x], gathered[2u * flock.slots + at.x]);
    let touches = touches_of(grain);
    let emitter = (grain.state >> 8u) & 255u;
    var velocity = grain.velocity + vec3f(touches.push) / PUSH_UNITS + grain.pull * flock.move_seconds;
    if touches.is_borne {
        // Friction between grains only slows their sliding, and a pile would creep. So each grain that the ground
        // bears also rubs against the ground, with its own weight, as in depth-averaged models of avalanches.
        let rubbing = select(BEDDING_AT_REST, BEDDING, length(velocity) > CREEP) * min(emitters[emitter].friction, 0.8) * abs(emitters[emitter].gravity) * flock.move_seconds;
        velocity *= saturate(1.0 - rubbing / max(length(velocity), 1e-9));
    }
    let least_bounce = select(2.0 * length(grain.pull) * STEP_SECONDS, 1e9, touches.count > 1u);
    let moved = swept(Motion(grain.position, velocity, false), flock.move_seconds, grain.radius, emitter, least_bounce);
    grain.position = moved.position;
    grain.velocity = moved.velocity;
    grain.state &= ~(CONTACTS | IS_BORNE);
    grain.state |= min(touches.count, CONTACTS) | select(0u, IS_BORNE, touches.is_borne || moved.has_landed);
    put_grain(at.x, grain);
}
