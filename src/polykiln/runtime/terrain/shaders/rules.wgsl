// The twin of synth/terrain/rules.py. runtime/terrain/rules.py lays out a rule's words.

// Where a point lies in a lattice that has some cells in every power of two of steps.
fn lattice_place(lattice: u32, point: vec2i) -> Celled {
    let bits = vec2u(lattice, lattice >> 8u) & vec2u(255u);
    let counts = vec2i(vec2u(lattice >> 16u, lattice >> 24u) & vec2u(255u));
    let period = vec2i(1) << bits;
    return celled((point >> bits) * counts, vec2f(point & (period - 1)) / vec2f(period) * vec2f(counts));
}

// A sum of octaves with a spread of 1, less those too fine for a footprint of `blur` cells. With it, the variance lost.
fn patch_noise(seed: u32, place: Celled, blur: f32, octaves: u32) -> vec2f {
    var weight = FIRST_OCTAVE;
    var sum = 0.0;
    var lost = 1.0;
    for (var octave = 0u; octave < octaves; octave++) {
        let times = 1 << octave;
        let kept = weight * saturate(2.0 - 2.0 * blur * f32(times));
        if kept == 0.0 {
            break;
        }
        let finer = celled(place.cell * times, place.within * f32(times) + OCTAVE_SHIFT * f32(octave + 1u));
        sum += kept * plane_noise(noise_key(seed, octave), finer);
        lost -= kept * kept;
        weight *= OCTAVE_GAIN;
    }
    return vec2f(sum / PLANE_SPREAD, max(lost, 0.0));
}

// Its mean over a footprint of so many metres.
fn rule_share_over(address: u32, point: vec2i, sample: GroundSample, footprint: f32) -> f32 {
    let slope = degrees(atan(length(sample.slope)));
    let ends = vec4f(ground_float(address), ground_float(address + 1u), ground_float(address + 3u), ground_float(address + 4u));
    let blends = vec2f(ground_float(address + 2u), ground_float(address + 5u));
    let inward = vec4f(1.0, -1.0, 1.0, -1.0);
    let within = (vec2f(sample.height, slope).xxyy - ends) * inward / blends.xxyy;
    let nearest = min(min(within.x, within.y), min(within.z, within.w));
    if nearest <= -1.0 {
        return 0.0;
    }
    var share = 1.0;
    let mask = indices[address + 10u];
    if mask != 0u {
        share = abs(f32(mask & 1u) - ground_mask(point, sample.level, mask / 2u - 1u));
    }
    let threshold = ground_float(address + 6u);
    if share == 0.0 || (nearest >= 1.0 && threshold < -100.0) {
        return share;
    }
    let place = lattice_place(indices[address + 9u], point);
    let noise = patch_noise(indices[address + 8u], place, footprint / ground_float(address + 7u), u32(OCTAVES));
    let shift = 0.75 * clamp(noise.x / NORMAL_REACH, -1.0, 1.0);
    let spans = smoothstep(vec4f(-1.0), vec4f(1.0), (within - shift * vec4f(1.0, -1.0, -1.0, 1.0)) / (0.25 + 0.75 * noise.y));
    let patched = smoothstep(-NORMAL_REACH, NORMAL_REACH, (noise.x - threshold) / sqrt(PATCH_EDGE * PATCH_EDGE + noise.y));
    return share * spans.x * spans.y * spans.z * spans.w * patched;
}

fn rule_share(address: u32, point: vec2i, sample: GroundSample) -> f32 {
    return rule_share_over(address, point, sample, 0.0);
}
