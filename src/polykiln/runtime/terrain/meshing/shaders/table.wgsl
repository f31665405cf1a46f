// This frame's splits and their urgencies, in a hash table that starts each frame empty, and in a list.

struct Slot {
    key: atomic<u32>,
    urgency: atomic<u32>,
}

struct Table {
    // The list has those that were found, and then those that were only forced.
    found: atomic<u32>,
    forced: atomic<u32>,
    // The greatest that found no slot. All above it are whole.
    lost_urgency: atomic<u32>,
    spare: u32,
    slots: array<Slot>,
}

var<storage, read_write> table: Table;
var<storage, read_write> listed: array<Listed>;

const SLOT_MASK = (1u << SLOT_BITS) - 1u;
const MOST_PROBES = 48u;
// A key holds so many bits of each coordinate. That tells apart all splits of one generation that are near the camera.
const KEY_BITS = 13u;

fn key_of(split: Split) -> u32 {
    let low = vec2u(split.at) & vec2u((1u << KEY_BITS) - 1u);
    return ((split.generation + 1u) << (2u * KEY_BITS)) | (low.x << KEY_BITS) | low.y;
}

fn first_slot(key: u32) -> u32 {
    let mixed = key * 0x9E3779B1u;
    return ((mixed ^ (mixed >> 15u)) * 0x2C1B3C6Du) >> (32u - SLOT_BITS);
}

fn listed_split(number: u32) -> Split {
    return Split(listed[number].at, listed[number].generation);
}

// It is 0 for one that is not there.
fn urgency_in_table(split: Split) -> u32 {
    let key = key_of(split);
    var slot = first_slot(key);
    for (var probes = 0u; probes < MOST_PROBES; probes++) {
        let held = atomicLoad(&table.slots[slot].key);
        if held == key {
            return atomicLoad(&table.slots[slot].urgency);
        }
        if held == 0u {
            break;
        }
        slot = (slot + 1u) & SLOT_MASK;
    }
    return 0u;
}

fn raise(split: Split, urgency: u32, is_forced: bool) {
    let key = key_of(split);
    var slot = first_slot(key);
    for (var probes = 0u; probes < MOST_PROBES;) {
        // Most are there already, and reading does not queue as writing does.
        var held = atomicLoad(&table.slots[slot].key);
        if held == 0u {
            let claim = atomicCompareExchangeWeak(&table.slots[slot].key, 0u, key);
            held = select(claim.old_value, key, claim.exchanged);
            if claim.exchanged {
                listed[meshing.first_listed + next_in_list(is_forced)] = Listed(split.at, split.generation, slot);
            }
        }
        if held == key {
            if atomicLoad(&table.slots[slot].urgency) < urgency {
                atomicMax(&table.slots[slot].urgency, urgency);
            }
            return;
        }
        // A weak exchange may fail on an empty slot, which is then tried again.
        probes += u32(held != 0u);
        slot = (slot + u32(held != 0u)) & SLOT_MASK;
    }
    atomicMax(&table.lost_urgency, urgency);
}

fn next_in_list(is_forced: bool) -> u32 {
    if is_forced {
        return atomicLoad(&table.found) + atomicAdd(&table.forced, 1u);
    }
    return atomicAdd(&table.found, 1u);
}
