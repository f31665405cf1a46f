// The sum of two fluids' dye, each between its last two steps, and faded out before the border.

var<uniform> sitter: Sitter;
var<storage, read> dye: array<vec2f>;
var<storage, read> other_dye: array<vec2f>;
var<storage, read> traces: array<vec4f>;
var<storage, read> other_traces: array<vec4f>;
var portrait: texture_storage_2d_array<rgba16float, write>;

// Shares of the sheet. A wisp's source is near its foot.
const FADE_ON_WATER = 0.14;
const FADE_AT_SIDES = 0.24;
const FADE_AT_TOP = 0.45;
const FADE_AT_FOOT = vec2f(0.025, 0.075);

struct Corners {
    indices: vec4i,
    weights: vec4f,
}

fn corners_round(uv: vec2f, size: vec2i) -> Corners {
    let place = clamp(uv * vec2f(size) - 0.5, vec2f(), vec2f(size - 1));
    let low = min(vec2i(place), size - 2);
    let high = place - vec2f(low);
    let weights = vec2f(1.0 - high.x, high.x).xyxy * vec2f(1.0 - high.y, high.y).xxyy;
    return Corners(low.y * size.x + low.x + vec4i(0, 1, size.x, size.x + 1), weights);
}

fn dye_at(is_other: bool, uv: vec2f, age: i32) -> vec2f {
    let corners = corners_round(uv, sitter.dye_size);
    let at = corners.indices + (age & 1) * sitter.dye_size.x * sitter.dye_size.y;
    if is_other {
        return mat4x2f(other_dye[at.x], other_dye[at.y], other_dye[at.z], other_dye[at.w]) * corners.weights;
    }
    return mat4x2f(dye[at.x], dye[at.y], dye[at.z], dye[at.w]) * corners.weights;
}

fn motion_at(is_other: bool, uv: vec2f) -> vec2f {
    let corners = corners_round(uv, sitter.cells);
    let at = corners.indices;
    if is_other {
        return mat4x2f(other_traces[at.x].xy, other_traces[at.y].xy, other_traces[at.z].xy, other_traces[at.w].xy) * corners.weights;
    }
    return mat4x2f(traces[at.x].xy, traces[at.y].xy, traces[at.z].xy, traces[at.w].xy) * corners.weights;
}

// `sitting` holds the age, the share of the last step, and the weights of the two dyes.
fn seen(is_other: bool, uv: vec2f, sitting: vec4f) -> vec2f {
    if all(sitting.zw == vec2f()) {
        return vec2f();
    }
    let motion = motion_at(is_other, uv) / vec2f(sitter.cells);
    let before = dye_at(is_other, uv - sitting.y * motion, i32(sitting.x) - 1);
    let after = dye_at(is_other, uv + (1.0 - sitting.y) * motion, i32(sitting.x));
    return mix(before, after, sitting.y) * sitting.zw;
}

@compute @workgroup_size(8, 8)
fn portray(@builtin(global_invocation_id) at: vec3u) {
    let size = textureDimensions(portrait);
    if any(at.xy >= size) {
        return;
    }
    let uv = (vec2f(at.xy) + 0.5) / vec2f(size);
    let widths = select(vec4f(FADE_AT_SIDES, FADE_AT_FOOT.y, FADE_AT_SIDES, FADE_AT_TOP), vec4f(FADE_ON_WATER), sitter.is_water == 1u);
    let starts = vec4f(0.0, select(FADE_AT_FOOT.x, 0.0, sitter.is_water == 1u), 0.0, 0.0);
    let fades = smoothstep(starts, widths, vec4f(vec4u(at.xy, size - 1u - at.xy)) / vec2f(size).xyxy);
    let fade = fades.x * fades.y * fades.z * fades.w;
    let sum = seen(false, uv, sitter.sittings[0]) + seen(true, uv, sitter.sittings[1]);
    // Dense smoke hides a linear fade until its very end.
    textureStore(portrait, at.xy, sitter.layer, vec4f(sum * vec2f(fade * fade, fade), 0.0, 0.0));
}
