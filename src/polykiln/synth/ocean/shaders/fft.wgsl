// An inverse FFT of 512 points by 64 threads: three stages of radix 8, in Stockham's order.
// Each vec4f is two complex numbers, of two transforms. Thread `lane` holds points `lane + 64 * n`, before and after.

const LANES = 64u;
const TAU = 6.283185307;
alias Eight = array<vec4f, 8>;

// With a gap after every eight, so that threads write to different banks.
var<workgroup> exchanged: array<vec4f, 576>;

fn times_i(pair: vec4f) -> vec4f {
    return vec4f(-pair.y, pair.x, -pair.w, pair.z);
}

fn times(pair: vec4f, factor: vec2f) -> vec4f {
    return pair * factor.x + times_i(pair) * factor.y;
}

// A GPU's sine is accurate only within half a turn of zero.
fn phasor(turns: f32) -> vec2f {
    let angle = TAU * (turns - round(turns));
    return vec2f(cos(angle), sin(angle));
}

fn four_summed(a: vec4f, b: vec4f, c: vec4f, d: vec4f) -> mat4x4f {
    return mat4x4f(a + c + (b + d), a - c + times_i(b - d), a + c - (b + d), a - c - times_i(b - d));
}

// Point n is first turned by n times `turns`.
fn eight_summed(points: Eight, turns: f32) -> Eight {
    let once = phasor(turns);
    let twice = times(once.xyxy, once).xy;
    let four_times = times(twice.xyxy, twice).xy;
    let six_times = times(four_times.xyxy, twice).xy;
    let even = four_summed(points[0], times(points[2], twice), times(points[4], four_times), times(points[6], six_times));
    let odd = four_summed(points[1], times(points[3], twice), times(points[5], four_times), times(points[7], six_times));
    let further = times(once.xyxy, vec2f(sqrt(0.5))).xy;
    let a = times(odd[0], once);
    let b = times(odd[1], further);
    let c = times_i(times(odd[2], once));
    let d = times_i(times(odd[3], further));
    return Eight(even[0] + a, even[1] + b, even[2] + c, even[3] + d, even[0] - a, even[1] - b, even[2] - c, even[3] - d);
}

fn padded(index: u32) -> u32 {
    return index + index / 8u;
}

fn exchange(given: Eight, lane: u32, stride: u32) -> Eight {
    var points = given;
    let first = lane / stride * stride * 8u + lane % stride;
    workgroupBarrier();
    for (var n = 0u; n < 8u; n++) {
        exchanged[padded(first + n * stride)] = points[n];
    }
    workgroupBarrier();
    for (var n = 0u; n < 8u; n++) {
        points[n] = exchanged[padded(lane + n * LANES)];
    }
    return points;
}

// It is not divided by the count.
fn inverse_fft(points: Eight, lane: u32) -> Eight {
    let eights = exchange(eight_summed(points, 0.0), lane, 1u);
    let sixty_fours = exchange(eight_summed(eights, f32(lane % 8u) / 64.0), lane, 8u);
    return eight_summed(sixty_fours, f32(lane) / 512.0);
}
