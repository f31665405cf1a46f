// A particle at the frame's own time, which lies between its last two steps.

var<storage, read> placing: Placing;
var<storage, read> particles: array<Particle>;

struct Shown {
    particle: Particle,
    place: vec3f, // in the flock's space
    age: f32,
    radius: f32, // 0 if it is not alive
}

fn shown_in(slot: u32) -> Shown {
    let particle = particles[slot];
    let age = particle.age - (1.0 - placing.step_share) * STEP_SECONDS;
    if age < 0.0 || age >= particle.life {
        return Shown();
    }
    return Shown(particle, mix(particle.previous, particle.position, placing.step_share), age, radius_at(particle, age));
}
