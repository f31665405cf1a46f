// A step. Velocities are those at the middle of a move (leapfrog), so that an arc under gravity is exact.

var<storage, read_write> particles: array<Particle>;
var<storage, read_write> clock: i32;

// Particles keep to their emitter's side of the surface: drops end as they fall to it, and bubbles as they rise.
fn is_across_sea(position: vec3f, emitter: u32) -> bool {
    return (position.y < flock.sea_level) != (emitters[emitter].position.y < flock.sea_level);
}

@compute @workgroup_size(GROUP_SIZE)
fn advance(@builtin(global_invocation_id) at: vec3u) {
    if at.x >= flock.slots {
        return;
    }
    if COLLIDES {
        grains[at.x] = vec4u();
    }
    var particle = newborn(at.x, clock);
    let is_new = particle.life > 0.0;
    var seconds = particle.age;
    if !is_new {
        particle = particles[at.x];
        if particle.age >= particle.life {
            particles[at.x].life = 0.0;
            return;
        }
        seconds = STEP_SECONDS;
        particle.age += seconds;
    }
    let pull = pull_on(particle, clock, seconds);
    let radius = radius_at(particle, particle.age);
    particle.previous = particle.position - particle.velocity * (STEP_SECONDS - seconds);
    if COLLIDES && !is_new {
        put_grain(at.x, Grain(particle.position, radius, particle.velocity, particle.state, pull, at.x));
    } else {
        let start = Motion(particle.position, particle.velocity + pull * select(seconds, seconds / 2.0, is_new), false);
        let moved = swept(start, seconds, radius, particle.emitter, 2.0 * length(pull) * STEP_SECONDS);
        particle.position = moved.position;
        particle.velocity = moved.velocity + pull * select(0.0, (seconds - flock.move_seconds) / 2.0, is_new);
        particle.life = select(particle.life, 0.0, is_across_sea(moved.position, particle.emitter));
    }
    particles[at.x] = particle;
}

@compute @workgroup_size(GROUP_SIZE)
fn return_grains(@builtin(global_invocation_id) at: vec3u) {
    if at.x >= flock.slots || grains[at.x].w == 0u {
        return;
    }
    let grain = grain_from(grains[at.x], grains[flock.slots + at.x], grains[2u * flock.slots + at.x]);
    // No search follows the last move.
    atomicStore(&tallies[bucket_of(cell_of(grain.position), grain.state)], 0u);
    particles[grain.slot].position = grain.position;
    particles[grain.slot].velocity = grain.velocity;
    particles[grain.slot].state = grain.state;
    if is_across_sea(grain.position, particles[grain.slot].emitter) {
        particles[grain.slot].life = 0.0;
    }
}

@compute @workgroup_size(1)
fn tick() {
    clock++;
}
