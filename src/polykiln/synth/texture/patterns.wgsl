// The twin of patterns.py.

fn noise_float(address: u32) -> f32 {
    return bitcast<f32>(noise_word(address));
}

// The value and its spread, for the step at `at`, whose words are code.py's `PatternWords`.
fn noise_pattern(at: u32, head: u32, wraps: bool, start: Celled, warp: vec2f, width: f32) -> vec2f {
    let pattern = (head >> 12u) & 15u;
    let place = celled(start.cell, start.within + warp * vec2f(noise_float(at + 4u), noise_float(at + 5u)));
    let mean = noise_float(at + 9u);
    var cells = bitcast<vec2i>(vec2u(noise_word(at + 2u), noise_word(at + 3u)));
    var weight = noise_float(at + 8u);
    var blur = width * noise_float(at + 11u);
    var value = mean;
    var lost = 0.0;
    for (var octave = 0u; octave < (head >> NOISE_COUNT_SHIFT); octave++) {
        let kept = max(1.0 - blur * blur * select(1.0, blur * blur, pattern == NOISE_CELLS), 0.0);
        if kept > 0.0 {
            let key = noise_key(noise_word(at + 1u), octave);
            let made = noise_octave(pattern, key, place, cells, wraps, noise_float(at + 6u), blur);
            let added = weight * kept * vec2f(made.x - mean, made.y);
            value += added.x;
            lost += added.y * added.y;
        }
        lost += weight * weight * (1.0 - kept * kept);
        weight *= noise_float(at + 7u);
        cells *= 2;
        blur *= 2.0;
    }
    return vec2f(value, noise_float(at + 10u) * sqrt(lost));
}

// Its value, and the spread that a border between cells adds.
fn noise_octave(pattern: u32, key: u32, place: Celled, cells: vec2i, wraps: bool, jitter: f32, blur: f32) -> vec2f {
    let scaled = place.within * vec2f(cells);
    if pattern > NOISE_CELLS {
        let phase = fract(scaled.x + scaled.y);
        let peak = select(0.5, NOISE_SAW_PEAK, pattern == NOISE_SAW);
        return vec2f(min(phase / peak, (1.0 - phase) / (1.0 - peak)), 0.0);
    }
    let is_gradient = pattern <= NOISE_BILLOWY;
    let shift = select(jitter, 1.0, is_gradient) * vec2f(vec2u(key, key >> 8u) & vec2u(255u)) / 256.0;
    // In two steps, so that the shift costs no digits.
    let coarse = celled(vec2i(0), scaled);
    let own = celled(coarse.cell - i32(!is_gradient), coarse.within + shift);
    let period = select(vec2i(NOISE_ENDLESS), cells, wraps);
    let wrapped = own.cell + select(select(vec2i(0), -cells, own.cell >= cells), cells, own.cell < vec2i(0));
    let first = select((place.cell * cells + own.cell) & (period - 1), wrapped, wraps);
    if is_gradient {
        let next = select(first + 1, vec2i(0), first + 1 == period);
        let noise = NOISE_PERLIN_SCALE * plane_noise_between(key, first, next, own.within);
        let folded = select(2.0 * abs(noise), 1.0 - 2.0 * abs(noise), pattern == NOISE_RIDGED);
        return vec2f(select(folded, 0.5 + noise, pattern == NOISE_PERLIN), 0.0);
    }
    let found = plane_cells(key, first, own.within, period, jitter, pattern != NOISE_WORLEY);
    let share = max(0.5 - found.edge / max(blur, NOISE_SHARPEST_BORDER), 0.0);
    let moved = (found.other - found.own) * share;
    let away = select(min(2.0 * found.edge, 1.0 - found.nearest), found.nearest, pattern == NOISE_WORLEY);
    let cell = vec2f(found.own + moved, NOISE_BORDER_SPREAD * moved * (1.0 - share));
    return select(vec2f(away, 0.0), cell, pattern == NOISE_CELLS);
}
