// Particles that collide, as they are held during a step, and the hashed grid that finds their neighbours.

// Three planes, of which a search reads mostly the first: position and radius, velocity and state, pull and slot.
var<storage, read_write> grains: array<vec4u>;
var<storage, read_write> tallies: array<atomic<u32>>;

// A state has `CONTACTS` in its lowest bits, then these, then a byte each of emitter, bounce and friction.
const IS_BORNE = 64u; // by the ground, perhaps through others
const IS_ODD_GENERATION = 128u;

struct Grain {
    position: vec3f,
    radius: f32, // 0 where there is none
    velocity: vec3f,
    state: u32,
    pull: vec3f,
    slot: u32,
}

fn grain_from(place: vec4u, motion: vec4u, rest: vec4u) -> Grain {
    return Grain(bitcast<vec3f>(place.xyz), bitcast<f32>(place.w), bitcast<vec3f>(motion.xyz), motion.w, bitcast<vec3f>(rest.xyz), rest.w);
}

fn cell_of(position: vec3f) -> u32 {
    let terms = vec3u(vec3i(floor(position / flock.cell_size))) * flock.cell_strides;
    return terms.x + terms.y + terms.z;
}

fn bucket_of(cell: u32, state: u32) -> u32 {
    return (cell & (flock.cell_count - 1u)) + select(0u, flock.cell_count, (state & IS_ODD_GENERATION) != 0u);
}

// It is counted in its cell, for the next search.
fn put_grain(at: u32, grain: Grain) {
    grains[at] = bitcast<vec4u>(vec4f(grain.position, grain.radius));
    grains[flock.slots + at] = vec4u(bitcast<vec3u>(grain.velocity), grain.state);
    grains[2u * flock.slots + at] = vec4u(bitcast<vec3u>(grain.pull), grain.slot);
    atomicAdd(&tallies[bucket_of(cell_of(grain.position), grain.state)], 1u);
}
