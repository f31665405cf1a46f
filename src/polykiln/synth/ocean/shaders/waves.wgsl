// Each band's eight real fields, as four complex transforms. Vectors are along the world's X and Z.

var<uniform> clock: Clock;
var<storage, read> modes: array<Mode>;
// Transformed along rows only, and transposed.
var<storage, read_write> halfway: array<vec4f>;
var finest: texture_storage_2d_array<rgba16float, write>;

// Where a crest folds over, its slope would be infinite.
const LEAST_JACOBIAN = 0.3;

fn signed_mode(index: u32) -> i32 {
    return i32(index) - select(0, SIDE, index >= SIDE / 2);
}

fn mode_at(band: u32, mode: vec2i) -> Mode {
    let wrapped = vec2u(mode + SIDE) % SIDE;
    return modes[(band * SIDE + wrapped.y) * SIDE + wrapped.x];
}

// Of the height's Fourier series: a wave, and the one that runs against it.
fn coefficient(band: u32, mode: vec2i, turn: u32) -> vec2f {
    let onward = mode_at(band, mode);
    let phase = phasor(f32(bitcast<i32>(onward.harmonic * turn)) / -4294967296.0);
    let both = times(vec4f(onward.amplitude, mode_at(band, -mode).amplitude), phase);
    return vec2f(both.x + both.z, both.y - both.w) / 2.0;
}

fn wave_vector(band: u32, mode: vec2i) -> vec2f {
    let axis = clock.rings[band].axis;
    return f32(mode.x) * axis + f32(mode.y) * vec2f(-axis.y, axis.x);
}

// From the height to X's and Z's shift, the height and the shear; or to X's and Z's slope, and their stretch.
fn field_factors(vector: vec2f, is_second: bool) -> vec4f {
    let heading = vector * inverseSqrt(max(dot(vector, vector), 1e-20));
    let first = vec4f(-heading.y, heading.x, 1.0, -vector.x * heading.y);
    return select(first, vec4f(-vector.y, vector.x, -vector * heading), is_second);
}

fn halfway_index(band: u32, column: u32, row: u32) -> u32 {
    return 2u * ((band * SIDE + column) * SIDE + row);
}

@compute @workgroup_size(LANES)
fn wave_rows(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let band = group.z;
    if abs(signed_mode(group.x)) > clock.rings[band].most {
        return;
    }
    var points: Eight;
    for (var n = 0u; n < 8u; n++) {
        let mode = vec2i(signed_mode(lane + n * LANES), signed_mode(group.x));
        if abs(mode.x) <= clock.rings[band].most {
            points[n] = times(field_factors(wave_vector(band, mode), group.y == 1u), coefficient(band, mode, clock.turn));
        }
    }
    points = inverse_fft(points, lane);
    for (var n = 0u; n < 8u; n++) {
        halfway[halfway_index(band, lane + n * LANES, group.x) + group.y] = points[n];
    }
}

fn store_texel(band: u32, texel: vec2u, first: vec4f, second: vec4f) {
    let stretch = 1.0 + clock.choppiness * second.zw;
    let shear = clock.choppiness * first.w;
    let slope = (stretch.yx * second.xy - shear * second.yx) / max(stretch.x * stretch.y - shear * shear, LEAST_JACOBIAN);
    // Of the water's true orbits, so that choppiness changes no foam.
    let jacobian = (1.0 + second.z) * (1.0 + second.w) - first.w * first.w;
    let squeeze = (1.0 - jacobian) / clock.rings[band].strain;
    var foam = 0.0;
    if band < LOW_BANDS {
        foam = max(squeeze, lingering_squeeze(texel)[band]);
        textureStore(finest, texel, FIRST_SHIFT_LAYER + band, vec4f(clock.choppiness * first.x, first.z, clock.choppiness * first.y, 0.0));
    }
    textureStore(finest, texel, band, vec4f(slope, squeeze, foam));
}

@compute @workgroup_size(LANES)
fn wave_columns(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let band = group.y;
    var firsts: Eight;
    var seconds: Eight;
    for (var n = 0u; n < 8u; n++) {
        let row = lane + n * LANES;
        if abs(signed_mode(row)) <= clock.rings[band].most {
            firsts[n] = halfway[halfway_index(band, group.x, row)];
            seconds[n] = halfway[halfway_index(band, group.x, row) + 1u];
        }
    }
    firsts = inverse_fft(firsts, lane);
    seconds = inverse_fft(seconds, lane);
    for (var n = 0u; n < 8u; n++) {
        store_texel(band, vec2u(group.x, lane + n * LANES), firsts[n], seconds[n]);
    }
}
