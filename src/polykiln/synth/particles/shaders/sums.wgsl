// Prefix sums in two dispatches: each block's total, then each block's sums from the totals of those before it.

var<storage, read> tallies: array<vec4u>;
var<storage, read_write> totals: array<u32>;
var<storage, read_write> starts: array<vec4u>;

const ROW = 16u;

var<workgroup> block_total: atomic<u32>;
var<workgroup> lane_sums: array<u32, GROUP_SIZE>;
var<workgroup> row_sums: array<atomic<u32>, ROW>;

fn sum_of(four: vec4u) -> u32 {
    return four.x + four.y + four.z + four.w;
}

fn sums_before(four: vec4u) -> vec4u {
    return vec4u(0u, four.x, four.x + four.y, four.x + four.y + four.z);
}

// lavapipe leaves a workgroup's memory as the last one had it.
fn clear_sums(lane: u32) {
    if lane < ROW {
        atomicStore(&block_total, 0u);
        atomicStore(&row_sums[lane], 0u);
    }
    workgroupBarrier();
}

@compute @workgroup_size(GROUP_SIZE)
fn total_blocks(@builtin(global_invocation_id) at: vec3u, @builtin(local_invocation_index) lane: u32) {
    clear_sums(lane);
    atomicAdd(&block_total, sum_of(tallies[2u * at.x] + tallies[2u * at.x + 1u]));
    workgroupBarrier();
    if lane == 0u {
        totals[at.x / GROUP_SIZE] = atomicLoad(&block_total);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn sum_blocks(@builtin(global_invocation_id) at: vec3u, @builtin(local_invocation_index) lane: u32) {
    clear_sums(lane);
    let first = tallies[2u * at.x];
    let second = tallies[2u * at.x + 1u];
    var earlier = 0u;
    for (var block = lane; block < at.x / GROUP_SIZE; block += GROUP_SIZE) {
        earlier += totals[block];
    }
    atomicAdd(&block_total, earlier);
    lane_sums[lane] = sum_of(first + second);
    atomicAdd(&row_sums[lane / ROW], sum_of(first + second));
    workgroupBarrier();
    var before = atomicLoad(&block_total);
    for (var other = 0u; other < ROW; other++) {
        before += select(0u, atomicLoad(&row_sums[other]), other < lane / ROW);
        before += select(0u, lane_sums[lane / ROW * ROW + other], other < lane % ROW);
    }
    starts[2u * at.x] = before + sums_before(first);
    starts[2u * at.x + 1u] = before + sum_of(first) + sums_before(second);
}
