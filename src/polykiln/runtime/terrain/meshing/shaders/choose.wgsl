// Chooses the urgency that a split must pass in this frame. Any choice leaves a whole mesh, since parents lead.

var<storage, read_write> counts: array<atomic<u32>>;

const BINS = 256u;
const BIN_WIDTH = u32(OCTAVE) / 8u;
// From this share of the room on, the bias grows towards the next bin, so that it is there when it is needed.
const CROWDED = 0.85;

// A split weighs a bin's width, which it shares between two bins, so that the bias changes as smoothly as it does.
var<workgroup> histogram: array<atomic<u32>, BINS>;

fn bias_for(count: u32) -> u32 {
    let room = meshing.split_room * BIN_WIDTH;
    var bias = u32(HEAD_START);
    var left = count * BIN_WIDTH;
    for (var bin = 0u; bin < BINS && f32(left) > CROWDED * f32(room); bin++) {
        if bin >= HEAD_START / BIN_WIDTH {
            let share = (f32(left) / f32(room) - CROWDED) / (1.0 - CROWDED);
            bias += select(min(u32(share * f32(BIN_WIDTH)), BIN_WIDTH), BIN_WIDTH, left > room);
        }
        left -= atomicLoad(&histogram[bin]);
    }
    return max(bias, atomicLoad(&table.lost_urgency));
}

@compute @workgroup_size(BINS)
fn choose(@builtin(local_invocation_index) thread: u32) {
    let count = atomicLoad(&table.found) + atomicLoad(&table.forced);
    atomicStore(&histogram[thread], 0u);
    workgroupBarrier();
    for (var number = thread; number < count; number += BINS) {
        let urgency = atomicLoad(&table.slots[listed[meshing.first_listed + number].slot].urgency);
        atomicAdd(&histogram[urgency / BIN_WIDTH], BIN_WIDTH - urgency % BIN_WIDTH);
        atomicAdd(&histogram[urgency / BIN_WIDTH + 1u], urgency % BIN_WIDTH);
    }
    workgroupBarrier();
    if thread == 0u {
        atomicStore(&counts[PATCHES], 0u);
        atomicStore(&counts[PATCHES + 1], 1u);
        atomicStore(&counts[PATCHES + 2], 1u);
        atomicStore(&counts[SPLITS], count);
        atomicStore(&counts[BIAS], bias_for(count));
    }
}
