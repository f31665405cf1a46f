// The foam that the low bands have left, as foam.py defines it, from the linear part of their Jacobians.
// One transform holds both bands at two ticks. A frame catches up on all the ticks that it missed in two dispatches.

// For each texel, column by column: the life that each band's foam has left, in 16 bits. Whole numbers fade exactly.
var<storage, read_write> lingering: array<u32>;

const LIFE_PER_TICK = 1024;
const LOW_ROWS = 2 * LOW_MODES + 1;

fn lives_at(texel: vec2u) -> vec2i {
    return vec2i((vec2u(lingering[texel.x * SIDE + texel.y]) >> vec2u(0u, 16u)) & vec2u(0xFFFFu));
}

fn lingering_squeeze(texel: vec2u) -> vec2f {
    return LEAST_SQUEEZE + FADE_PER_TICK * max(vec2f(lives_at(texel)) / LIFE_PER_TICK - clock.ticks_since, vec2f());
}

fn a_tick_later(lives: vec2i, squeezes: vec2f) -> vec2i {
    let fresh = clamp((squeezes - LEAST_SQUEEZE) / FADE_PER_TICK, vec2f(), vec2f(LASTING_TICKS));
    return max(lives - LIFE_PER_TICK, vec2i(fresh * LIFE_PER_TICK));
}

// The first band's, plus i times the second's.
fn squeeze_coefficient(mode: vec2i, tick: u32) -> vec2f {
    let turn = clock.first_tick_turn + tick * TICK_TURN;
    let first = coefficient(0u, mode, turn) * length(wave_vector(0u, mode)) / clock.rings[0].strain;
    let second = coefficient(1u, mode, turn) * length(wave_vector(1u, mode)) / clock.rings[1].strain;
    return first + vec2f(-second.y, second.x);
}

@compute @workgroup_size(LANES)
fn tick_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    var points: Eight;
    for (var n = 0u; n < 8u; n++) {
        let mode = vec2i(signed_mode(lane + n * LANES), i32(group.x) - LOW_MODES);
        if abs(mode.x) <= LOW_MODES {
            points[n] = vec4f(squeeze_coefficient(mode, 2u * group.y), squeeze_coefficient(mode, 2u * group.y + 1u));
        }
    }
    points = inverse_fft(points, lane);
    for (var n = 0u; n < 8u; n++) {
        halfway[(group.y * SIDE + lane + n * LANES) * LOW_ROWS + group.x] = points[n];
    }
}

@compute @workgroup_size(LANES)
fn tick_columns(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    var lives: array<vec2i, 8>;
    for (var n = 0u; n < 8u; n++) {
        lives[n] = lives_at(vec2u(group.x, lane + n * LANES));
    }
    for (var tick = 0u; tick < clock.tick_count; tick += 2u) {
        var points: Eight;
        for (var n = 0u; n < 8u; n++) {
            let mode = signed_mode(lane + n * LANES);
            let row = u32(clamp(mode + LOW_MODES, 0, LOW_ROWS - 1));
            points[n] = select(vec4f(), halfway[(tick / 2u * SIDE + group.x) * LOW_ROWS + row], abs(mode) <= LOW_MODES);
        }
        points = inverse_fft(points, lane);
        for (var n = 0u; n < 8u; n++) {
            let after_one = a_tick_later(lives[n], points[n].xy);
            lives[n] = select(after_one, a_tick_later(after_one, points[n].zw), tick + 1u < clock.tick_count);
        }
    }
    for (var n = 0u; n < 8u; n++) {
        lingering[group.x * SIDE + lane + n * LANES] = u32(lives[n].x) | (u32(lives[n].y) << 16u);
    }
}
