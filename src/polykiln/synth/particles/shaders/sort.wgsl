// One digit of a radix sort. A digit has as many values as a workgroup has lanes, and each lane looks after one.

var<uniform> digit_shift: u32;
var<storage, read> item_count: u32;
var<storage, read> given: array<vec2u>;
var<storage, read> starts: array<u32>;
var<storage, read_write> tallies: array<u32>;
var<storage, read_write> placed: array<vec2u>;

const MASK_WORDS = GROUP_SIZE / 32u;

var<workgroup> next_places: array<atomic<u32>, GROUP_SIZE>;
// For each value of the digit, a bit for each lane whose item has it. Counting those bits keeps the sort stable.
var<workgroup> holders: array<array<atomic<u32>, GROUP_SIZE>, MASK_WORDS>;

fn digit_of(item: vec2u) -> u32 {
    return (item.x >> digit_shift) % GROUP_SIZE;
}

fn tally_of(digit: u32, block: u32) -> u32 {
    return digit * ((item_count + SORTED_BLOCK - 1u) / SORTED_BLOCK) + block;
}

@compute @workgroup_size(GROUP_SIZE)
fn count_digits(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) lane: u32) {
    let first = block.x * SORTED_BLOCK;
    if first >= item_count {
        return;
    }
    atomicStore(&next_places[lane], 0u);
    workgroupBarrier();
    for (var at = first + lane; at < min(first + SORTED_BLOCK, item_count); at += GROUP_SIZE) {
        atomicAdd(&next_places[digit_of(given[at])], 1u);
    }
    workgroupBarrier();
    tallies[tally_of(lane, block.x)] = atomicLoad(&next_places[lane]);
}

@compute @workgroup_size(GROUP_SIZE)
fn place_by_digit(@builtin(workgroup_id) block: vec3u, @builtin(local_invocation_index) lane: u32) {
    let end = min((block.x + 1u) * SORTED_BLOCK, item_count);
    if block.x * SORTED_BLOCK >= end {
        return;
    }
    var next_place = starts[tally_of(lane, block.x)];
    for (var word = 0u; word < MASK_WORDS; word++) {
        atomicStore(&holders[word][lane], 0u);
    }
    let bit = 1u << (lane % 32u);
    for (var first = block.x * SORTED_BLOCK; first < end; first += GROUP_SIZE) {
        workgroupBarrier();
        let item = given[min(first + lane, end - 1u)];
        let digit = digit_of(item);
        atomicStore(&next_places[lane], next_place);
        atomicOr(&holders[lane / 32u][digit], select(0u, bit, first + lane < end));
        workgroupBarrier();
        var place = atomicLoad(&next_places[digit]);
        for (var word = 0u; word < MASK_WORDS; word++) {
            let earlier = select(select(0u, bit - 1u, word == lane / 32u), ~0u, word < lane / 32u);
            place += countOneBits(atomicLoad(&holders[word][digit]) & earlier);
            next_place += countOneBits(atomicLoad(&holders[word][lane]));
        }
        if first + lane < end {
            placed[place] = item;
        }
        workgroupBarrier();
        atomicStore(&holders[lane / 32u][digit], 0u);
    }
}
