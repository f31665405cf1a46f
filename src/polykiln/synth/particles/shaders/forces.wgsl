// Gravity, attractors, and drag towards the air's own velocity.

// In cells of the noise.
const CURL_STEP = 0.01;
// The root mean square of the curl of three noises.
const CURL_SPEED = 1.77;

// The curl of three noises, which has no divergence (Bridson et al. 2007). Each drifts its own way, so eddies change.
fn eddies_at(key: u32, point: vec3f, step: i32, steps_per_cell: i32) -> vec3f {
    let cells = whole_periods(step, steps_per_cell);
    let share = f32(step - cells * steps_per_cell) / f32(steps_per_cell);
    var curl = vec3f();
    var axis = vec3f(1.0, 0.0, 0.0);
    for (var number = 0u; number < 3u; number++) {
        let own_key = noise_key(key, number);
        let here = point + axis * share + 0.37 * f32(number);
        let drift = vec3i(axis) * cells;
        let value = drifted_noise(own_key, here, drift);
        curl -= axis.yzx * (drifted_noise(own_key, here + axis.zxy * CURL_STEP, drift) - value);
        curl += axis.zxy * (drifted_noise(own_key, here + axis.yzx * CURL_STEP, drift) - value);
        axis = axis.zxy;
    }
    return curl / (CURL_STEP * CURL_SPEED);
}

fn drifted_noise(key: u32, point: vec3f, drift: vec3i) -> f32 {
    return gradient_noise_at(key, vec3i(floor(point)) + drift, fract(point), vec3i());
}

// It is 1 long at the radius, and falls to nothing both at the middle and far away.
fn softened(offset: vec3f, radius: f32) -> vec3f {
    return 2.0 * radius * offset / (dot(offset, offset) + radius * radius);
}

// The mean acceleration over so many seconds. Drag is integrated exactly, so that none is too strong for a step.
fn pull_on(particle: Particle, step: i32, seconds: f32) -> vec3f {
    let emitter = &emitters[particle.emitter];
    var air = (*emitter).wind;
    if (*emitter).turbulence > 0.0 {
        air += (*emitter).turbulence * eddies_at((*emitter).key, particle.position / (*emitter).eddy_size, step, (*emitter).eddy_steps);
    }
    var pull = (*emitter).drag * (air - particle.velocity) - vec3f(0.0, (*emitter).gravity, 0.0);
    for (var number = 0u; number < (*emitter).attractor_count; number++) {
        let attractor = (*emitter).attractors[number];
        let toward = softened(attractor.position - particle.position, attractor.radius);
        pull += attractor.pull * toward + attractor.swirl * vec3f(-toward.z, 0.0, toward.x);
    }
    let decay = (*emitter).drag * seconds;
    return pull * select(1.0 - decay / 2.0, (1.0 - exp(-decay)) / decay, decay > 0.01);
}
