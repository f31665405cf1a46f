// Carries velocity and dye along the traces. Cubic interpolation keeps them sharp, and clamping it keeps them stable.

// Smoke, and heat or on water pressure. Its two halves are written in turn.
var<storage, read_write> dye: array<vec2f>;

// Less is dropped, so that clear air stays clear and is skipped.
const LEAST_DYE = 2e-4;
// In texels a step. Any more could make smoke denser than its neighbours.
const MOST_GROWTH = 0.7;
// Dense patches spread over thin ones, so they are made rarer. Fresh smoke is 1.
const PATCH_BIAS = 0.13;
const MOST_SMOKE = 2.0;
// A share of the way from the middle to the border, and the e-folds in a crossing at a square sheet's border.
const RIM_START = 0.4;
const RIM_THINNING = 90.0;

fn catmull_rom(t: f32) -> vec4f {
    return 0.5 * vec4f(t * ((2.0 - t) * t - 1.0), t * t * (3.0 * t - 5.0) + 2.0, t * ((4.0 - 3.0 * t) * t + 1.0), t * t * (t - 1.0));
}

fn carried_row(first: vec2i, axis: i32) -> vec4f {
    let last = last_cell(axis);
    let row = clamp(first.y, 0, last.y) * (stirring.size.x + 1) + clamp(first.x + vec4i(0, 1, 2, 3), vec4i(), vec4i(last.x));
    return vec4f(carried[row.x][axis], carried[row.y][axis], carried[row.z][axis], carried[row.w][axis]);
}

fn carried_to(cell: vec2i, axis: i32) -> f32 {
    let shift = -0.5 * (traces[cell_index(cell)].xy + traces[cell_index(cell - vec2i(1 - axis, axis))].xy);
    let first = cell + vec2i(floor(shift)) - 1;
    let rows = mat4x4f(carried_row(first, axis), carried_row(first + vec2i(0, 1), axis), carried_row(first + vec2i(0, 2), axis), carried_row(first + vec2i(0, 3), axis));
    let least = min(rows[1].yz, rows[2].yz);
    let most = max(rows[1].yz, rows[2].yz);
    return clamp(dot(rows * catmull_rom(fract(shift.y)), catmull_rom(fract(shift.x))), min(least.x, least.y), max(most.x, most.y));
}

fn dye_size() -> vec2i {
    return stirring.fineness * stirring.size;
}

fn dye_index(texel: vec2i, age: i32) -> i32 {
    return ((age & 1) * dye_size().y + texel.y) * dye_size().x + texel.x;
}

// What blows in from outside is clear.
fn dye_at(texel: vec2i, age: i32) -> vec2f {
    return select(vec2f(), dye[dye_index(clamp(texel, vec2i(), dye_size() - 1), age)], is_within(texel, dye_size()));
}

// With `growth`, smoke creeps outwards, as it does where eddies across the sheet draw air in.
fn dye_from(texel: vec2i, shift: vec2f, growth: f32) -> vec2f {
    let low = texel + vec2i(floor(shift));
    let age = clock - 1;
    let near = mat4x2f(dye_at(low, age), dye_at(low + vec2i(1, 0), age), dye_at(low + vec2i(0, 1), age), dye_at(low + 1, age));
    let least = min(min(near[0], near[1]), min(near[2], near[3]));
    let most = max(max(near[0], near[1]), max(near[2], near[3]));
    if all(least == most) {
        return least;
    }
    // The corners weigh a two-hundredth at most, and are left out.
    let x = catmull_rom(fract(shift.x));
    let y = catmull_rom(fract(shift.y));
    let sides = mat4x2f(dye_at(low + vec2i(-1, 0), age), dye_at(low + vec2i(2, 0), age), dye_at(low + vec2i(-1, 1), age), dye_at(low + vec2i(2, 1), age));
    let ends = mat4x2f(dye_at(low + vec2i(0, -1), age), dye_at(low + vec2i(1, -1), age), dye_at(low + vec2i(0, 2), age), dye_at(low + vec2i(1, 2), age));
    let sum = near * (x.yzyz * y.yyzz) + sides * (x.xwxw * y.yyzz) + ends * (x.yzyz * y.xxww);
    let sharp = clamp(sum / (1.0 - (x.x + x.w) * (y.x + y.w)), least, most);
    let share = fract(shift);
    let across = vec2f(1.0 - share.x, share.x);
    let up = vec2f(1.0 - share.y, share.y);
    let left_right = mat2x2f(sides[0] * up.x + sides[2] * up.y, sides[1] * up.x + sides[3] * up.y);
    let below_above = mat2x2f(ends[0] * across.x + ends[1] * across.y, ends[2] * across.x + ends[3] * across.y);
    let columns = mat2x2f(near[0] * up.x + near[2] * up.y, near[1] * up.x + near[3] * up.y);
    let rows = mat2x2f(near[0] * across.x + near[1] * across.y, near[2] * across.x + near[3] * across.y);
    // Each is a texel away.
    let around = mat4x2f(
        mix(left_right[0], columns[0], share.x), mix(columns[1], left_right[1], share.x),
        mix(below_above[0], rows[0], share.y), mix(rows[1], below_above[1], share.y),
    );
    let smokes = transpose(around)[0];
    let rise = max(max(smokes.xz, smokes.yw) - sharp.x, vec2f());
    return mix(sharp, around * vec4f(0.25), stirring.diffusion) + vec2f(growth * length(rise), 0.0);
}

fn trace_at(place: vec2f) -> vec4f {
    let low = vec2i(floor(place - 0.5));
    let share = fract(place - 0.5);
    let below = mix(traces[cell_index(low)], traces[cell_index(low + vec2i(1, 0))], share.x);
    return mix(below, mix(traces[cell_index(low + vec2i(0, 1))], traces[cell_index(low + 1)], share.x), share.y);
}

// Smoke thins as it lingers near an arch within the border. So its outline is the flow's, and not the sheet's.
fn kept_by_rim(place: vec2f) -> f32 {
    let uv = place / vec2f(stirring.size);
    let outwards = smoothstep(RIM_START, 1.0, length(vec2f(2.0 * uv.x - 1.0, max(2.0 * uv.y - 1.0, 0.0))));
    // Any plume wanders over all of a narrow sheet, and would be cut in pieces.
    let breadth = min(f32(stirring.size.x) / f32(stirring.size.y), 1.0);
    return select(exp(-RIM_THINNING * breadth * breadth * outwards * outwards / stirring.crossing), 1.0, stirring.is_water == 1u);
}

@compute @workgroup_size(16, 8)
fn advect_dye(@builtin(global_invocation_id) at: vec3u) {
    let texel = vec2i(at.xy);
    if any(texel >= dye_size()) {
        return;
    }
    let fineness = f32(stirring.fineness);
    let place = (vec2f(texel) + 0.5) / fineness;
    let trace = trace_at(place);
    let churn = saturate(6.0 * abs(trace.z) * stirring.eddy / stirring.speed - 0.05);
    var push = vec2f();
    if churn * stirring.mixing > 0.0 {
        push = churn * random_push(4u, place, 0.45 * stirring.eddy);
    }
    let growth = min(stirring.spreading * max(1.0 + 4.0 * push.x, 0.0), MOST_GROWTH);
    let arrived = dye_from(texel, fineness * (stirring.mixing * push - trace.xy), growth);
    var value = arrived * vec2f(stirring.smoke_kept * exp(stirring.patchiness * (push.y - PATCH_BIAS * churn)), stirring.heat_kept);
    value.x = min(value.x, MOST_SMOKE) * kept_by_rim(place);
    if emission[cell_index(vec2i(place))] > 0.0 {
        let puff = wavering(6u, place / (0.45 * stirring.eddy), 0.4 * stirring.eddy / stirring.speed);
        let given = max(1.0 + 2.0 * stirring.puffing * puff, 0.0) * vec2f(emitted_share(), 1.0);
        value = mix(value, given, emission_at(place));
    }
    if stirring.is_water == 1u {
        // Half of it is the last step's, carried here, which cancels the reflection's ringing.
        value.y = mix(arrived.y, trace.w, 0.5);
    }
    let is_solid = all(openings_at(pyramid.levels[0], vec2i(place)) == vec4f());
    dye[dye_index(texel, clock)] = select(value, vec2f(), (abs(value) < vec2f(LEAST_DYE)) | vec2(is_solid));
}

@compute @workgroup_size(16, 8)
fn advect_velocity(@builtin(global_invocation_id) at: vec3u) {
    let cell = vec2i(at.xy);
    if all(cell <= stirring.size) {
        let texel = stirring.fineness * cell;
        let astride = dye_at(texel, clock) + dye_at(texel + vec2i(stirring.fineness - 1, -1), clock);
        let tracer = 0.5 * select(astride.y, astride.x, stirring.is_water == 1u);
        moved[face_index(cell)] = forced(cell, vec2f(carried_to(cell, 0), carried_to(cell, 1)), tracer) * open_faces(cell);
    }
}

@compute @workgroup_size(16, 8)
fn clear_dye(@builtin(global_invocation_id) at: vec3u) {
    if all(vec2i(at.xy) < dye_size()) {
        dye[dye_index(vec2i(at.xy), 0)] = vec2f();
    }
}
