// What pushes the fluid, and what its sources give.

var<storage, read> emission: array<f32>;

// Of the longer side: along its border, water is eased towards the current, which keeps that going.
const MARGIN = 0.04;
// The periods of two waves, in crossings.
const GUST_TIMES = vec2f(0.37, 0.83);
const LEAST_STIRRED = 0.01;
// Times the usual speed. It only stops extreme settings from running away.
const FASTEST = 4.0;

// Noise that changes smoothly about every `steps`, and repeats with the period.
fn wavering(channel: u32, place: vec2f, steps: f32) -> f32 {
    let knots = max(round(f32(stirring.period) / steps), 2.0);
    let along = f32((stirring.first_phase + clock) % stirring.period) * (knots / f32(stirring.period));
    let key = stirred(stirring.key + stirred(channel + 1u));
    let before = stirred(key + u32(along));
    let after = stirred(key + (u32(along) + 1u) % u32(knots));
    // Each knot's lattice is shifted, since noise is zero at its corners. The weights keep the variance.
    let share = fract(along);
    let weights = normalize(vec2f(smoothstep(0.0, 1.0, 1.0 - share), smoothstep(0.0, 1.0, share)));
    return weights.x * plane_noise(before, celled(vec2i(), place + unpack2x16unorm(before)))
        + weights.y * plane_noise(after, celled(vec2i(), place + unpack2x16unorm(after)));
}

fn random_push(channel: u32, place: vec2f, size: f32) -> vec2f {
    let steps = 2.0 * size / stirring.speed;
    return vec2f(wavering(channel, place / size, steps), wavering(channel + 1u, place / size, steps));
}

fn emission_at(place: vec2f) -> f32 {
    let low = vec2i(floor(place - 0.5));
    let share = fract(place - 0.5);
    let below = vec2f(emission[cell_index(low)], emission[cell_index(low + vec2i(1, 0))]);
    let above = vec2f(emission[cell_index(low + vec2i(0, 1))], emission[cell_index(low + 1)]);
    let row = mix(below, above, share.y);
    return mix(row.x, row.y, share.x);
}

// As one generation's falls, the next one's rises.
fn emitted_share() -> f32 {
    let since = f32(clock) - vec2f(stirring.emits_from, stirring.emits_until);
    let risen = smoothstep(vec2f(), vec2f(stirring.handover), since);
    return risen.x - risen.y;
}

// Spins up the eddies that the grid would smear (Fedkiw et al. 2001).
fn confinement(cell: vec2i) -> vec2f {
    let across = abs(traces[cell_index(cell + vec2i(1, 0))].z) - abs(traces[cell_index(cell - vec2i(1, 0))].z);
    let up = abs(traces[cell_index(cell + vec2i(0, 1))].z) - abs(traces[cell_index(cell - vec2i(0, 1))].z);
    let curl = traces[cell_index(cell)].z;
    return stirring.swirl * curl * vec2f(up, -across) / (length(vec2f(across, up)) + 0.3 * abs(curl) + 1e-9);
}

// Across the flow, and the same everywhere, so that it has no divergence.
fn gust_at(age: i32) -> vec2f {
    let phase = f32((stirring.first_phase + age) % stirring.period) / f32(stirring.period);
    let cycles = max(round(f32(stirring.period) / (stirring.crossing * GUST_TIMES)), vec2f(1.0));
    let waves = sin(6.2831853 * fract(cycles * phase + unpack2x16unorm(stirred(stirring.key))));
    let across = select(vec2f(1.0, 0.0), vec2f(stirring.wind.y, -stirring.wind.x) / stirring.speed, stirring.is_water == 1u);
    return across * stirring.gusts * 0.5 * (waves.x + waves.y);
}

// `tracer` is the heat, or on water the foam.
fn forced(cell: vec2i, advected: vec2f, tracer: f32) -> vec2f {
    let heat = select(tracer, 0.0, stirring.is_water == 1u);
    let place = vec2f(cell) + 0.5;
    let gust = gust_at(clock);
    var velocity = advected + gust - gust_at(clock - 1) + vec2f(0.0, stirring.buoyancy * heat);
    // Elsewhere there is only rounding to spin up, which would soon fill the grid with flow.
    if tracer > LEAST_STIRRED {
        velocity += confinement(cell) * saturate(tracer / LEAST_STIRRED - 1.0);
    }
    var push = vec2f();
    if heat > LEAST_STIRRED {
        push = random_push(0u, place, stirring.eddy);
        velocity += stirring.turbulence * sqrt(heat - LEAST_STIRRED) * push;
    }
    var easing = stirring.drag;
    if stirring.is_water == 1u {
        let margin = MARGIN * f32(max(stirring.size.x, stirring.size.y));
        let to_border = min(place, vec2f(stirring.size) - place);
        easing += saturate(1.0 - min(to_border.x, to_border.y) / margin) * stirring.speed / margin;
    } else if emission[cell_index(cell)] > 0.0 {
        let jet = stirring.jet * (vec2f(0.0, 1.0) + 2.0 * stirring.puffing * push);
        velocity = mix(velocity, jet, 0.5 * emission[cell_index(cell)]);
    }
    velocity = mix(stirring.wind + gust, velocity, exp(-easing));
    return velocity / max(1.0, length(velocity) / (FASTEST * max(stirring.speed, length(stirring.wind))));
}
