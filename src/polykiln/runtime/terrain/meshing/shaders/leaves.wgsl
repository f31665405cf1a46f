// Gathers the patches that no split cuts, and that some eye may show.

var<storage, read_write> patches: array<Patch>;

struct Leaf {
    tile: Patch,
    // What would cut it.
    next: Split,
    // As its parent's `at` counts.
    low: vec2i,
    high: vec2i,
}

// From 0, where it is not made, to 1, where its vertices are in their places.
fn progress_at(urgency: u32) -> f32 {
    let excess = urgency - min(urgency, atomicLoad(&counts[BIAS]));
    return f32(min(excess, STRIDE * LEAD)) * (1.0 / f32(STRIDE * LEAD));
}

fn progress_of(split: Split) -> f32 {
    return progress_at(urgency_in_table(split));
}

// With all that the surface between the samples, and its relief, may add.
fn box_round(leaf: Leaf, generation: u32) -> Box {
    let node = node_under(leaf.next);
    let bits = vec2u(half_bits(generation));
    let box = box_of(leaf.low << bits, leaf.high << bits, node);
    let width = max(box.half.x, box.half.z);
    return Box(box.middle, box.half + vec3f(0.0, min(node.error, width) + 2.0 * relief_error(distance_to(box), 1e3), 0.0));
}

@compute @workgroup_size(GROUP_SIZE)
fn gather(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var number = at.x; number < 4u * atomicLoad(&counts[SPLITS]); number += GROUP_SIZE * groups.x) {
        let place = meshing.first_listed + number / 4u;
        let split = listed_split(place);
        let progress = progress_at(atomicLoad(&table.slots[listed[place].slot].urgency));
        var leaf = leaf_of(split, number % 4u, progress);
        if progress == 0.0 || !meets_map(leaf.low, leaf.high, split.generation) || progress_of(leaf.next) > 0.0 {
            continue;
        }
        leaf.tile.eyes = eyes_on(box_round(leaf, split.generation));
        if leaf.tile.eyes != 0u {
            patches[atomicAdd(&counts[PATCHES], 1u)] = leaf.tile;
        }
    }
}
