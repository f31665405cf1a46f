// Takes the best mixture of the last cycle's change and the two before it: flexible conjugate gradients (Notay 2000).
// Coarse levels misplace thin walls and narrow gaps, so that cycles alone stall there, or diverge.

var<storage, read_write> pressure: array<vec4f>;
var<storage, read_write> residuals: array<vec4f>;
// For each block: its value before this cycle, and the last two changes, which are conjugate.
var<storage, read_write> past_pressure: array<mat3x4f>;
var<storage, read_write> past_residuals: array<mat3x4f>;
// From each group: the change's products with the past residuals, and then its energy and the two earlier ones'.
var<storage, read_write> products: array<mat2x4f>;

// A change that the earlier ones nearly cancel is mostly rounding.
const LEAST_NEW_SHARE = 1e-4;
const TINY = 1e-30;

var<workgroup> shares: array<mat2x4f, GROUP>;

fn summed_over_group(index: u32, share: mat2x4f) -> mat2x4f {
    shares[index] = share;
    for (var reach = u32(GROUP) / 2u; reach > 0u; reach /= 2u) {
        workgroupBarrier();
        if index < reach {
            shares[index] += shares[index + reach];
        }
    }
    workgroupBarrier();
    return shares[0];
}

@compute @workgroup_size(GROUP)
fn remember(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var block = at.x; block < arrayLength(&pressure); block += GROUP * groups.x) {
        past_pressure[block] = mat3x4f(pressure[block], vec4f(), vec4f());
        past_residuals[block] = mat3x4f(residuals[block], vec4f(), vec4f());
    }
}

@compute @workgroup_size(GROUP)
fn correlate(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    var sum = mat2x4f();
    for (var block = at.x; block < u32(pyramid.levels[1].first_block); block += GROUP * groups.x) {
        let past = past_residuals[block];
        let before = past_pressure[block];
        let change = pressure[block] - before[0];
        let energies = vec3f(dot(change, residuals[block] - past[0]), dot(before[1], past[1]), dot(before[2], past[2]));
        sum += mat2x4f(vec4f(change * past, 0.0), vec4f(energies, 0.0));
    }
    sum = summed_over_group(at.x % GROUP, sum);
    if at.x % GROUP == 0u {
        products[at.x / GROUP] = sum;
    }
}

fn advanced(past: mat3x4f, now: vec4f, overlaps: vec2f, stride: f32) -> mat3x4f {
    let change = (now - past[0]) - overlaps.x * past[1] - overlaps.y * past[2];
    return mat3x4f(past[0] + stride * change, change, past[1]);
}

// Every level is linear in the finest, so all are mixed alike.
@compute @workgroup_size(GROUP)
fn extrapolate(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let index = at.x % GROUP;
    let sum = summed_over_group(index, products[min(index, groups.x - 1u)] * f32(index < groups.x));
    let overlaps = sum[0].yz / (sum[1].yz + TINY);
    let stride = -sum[0].x / (max(sum[1].x - dot(overlaps, sum[0].yz), LEAST_NEW_SHARE * sum[1].x) + TINY);
    for (var block = at.x; block < arrayLength(&pressure); block += GROUP * groups.x) {
        let new_pressure = advanced(past_pressure[block], pressure[block], overlaps, stride);
        let new_residuals = advanced(past_residuals[block], residuals[block], overlaps, stride);
        past_pressure[block] = new_pressure;
        past_residuals[block] = new_residuals;
        pressure[block] = new_pressure[0];
        residuals[block] = new_residuals[0];
    }
}
