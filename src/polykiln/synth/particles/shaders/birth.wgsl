// A slot is filled again at a fixed period, and all that is drawn by chance follows from the seed, the slot and the step.

const TURN = 6.28318531;

// Without `/` of a negative number, on which drivers differ.
fn whole_periods(steps: i32, period: i32) -> i32 {
    return select(i32(u32(steps) / u32(period)), ~i32(u32(~steps) / u32(period)), steps < 0);
}

fn shares_of(bits: vec3u) -> vec3f {
    return vec3f(bits >> vec3u(8u)) / 16777216.0;
}

fn three_words(key: u32, first: u32) -> vec3u {
    return vec3u(noise_key(key, first), noise_key(key, first + 1u), noise_key(key, first + 2u));
}

fn round_axis(axis: vec3f, turns: f32) -> vec3f {
    let across = normalize(cross(axis, select(vec3f(0.0, 1.0, 0.0), vec3f(1.0, 0.0, 0.0), abs(axis.y) > 0.9)));
    return across * cos(TURN * turns) + cross(axis, across) * sin(TURN * turns);
}

// As it starts, with the age that it has at the end of the step. It has no life if none is due.
fn newborn(slot: u32, step: i32) -> Particle {
    var born: Particle;
    while slot >= emitters[born.emitter].end_slot {
        born.emitter++;
    }
    let emitter = &emitters[born.emitter];
    let own_slot = slot - (*emitter).first_slot;
    let delay = f32(own_slot / (*emitter).batch) * (*emitter).spacing;
    let since = step - (*emitter).first_step - i32(delay);
    let cycle = whole_periods(since, (*emitter).period);
    if since != cycle * (*emitter).period || step < (*emitter).start_step || step >= (*emitter).stop_step {
        return born;
    }
    let number = u32(cycle) * ((*emitter).end_slot - (*emitter).first_slot) + own_slot;
    born.chance = noise_key((*emitter).key, number);
    let place = shares_of(three_words(born.chance, 6u));
    let launch = shares_of(three_words(born.chance, 0u));
    let build = shares_of(three_words(born.chance, 3u));
    let axis = (*emitter).direction;
    born.position = (*emitter).position + (place - 0.5) * (*emitter).box + (*emitter).radius * sqrt(place.x) * round_axis(axis, place.y);
    let cosine = mix(1.0, (*emitter).cone_cosine, launch.x);
    let heading = axis * cosine + round_axis(axis, launch.y) * sqrt(saturate(1.0 - cosine * cosine));
    // Few are the fastest, or a jet would have a flat top.
    born.velocity = heading * mix((*emitter).speed.x, (*emitter).speed.y, (launch.z + build.z) / 2.0);
    born.life = mix((*emitter).life.x, (*emitter).life.y, build.x);
    born.size = mix((*emitter).size.x, (*emitter).size.y, build.y);
    born.age = (1.0 - fract(delay)) * STEP_SECONDS;
    let generation = whole_periods(step + flock.life_steps, flock.generation_steps);
    let material = pack4x8unorm(vec4f(0.0, 0.0, (*emitter).bounce, (*emitter).friction));
    born.state = material | (born.emitter << 8u) | (u32(generation & 1) * IS_ODD_GENERATION);
    return born;
}
