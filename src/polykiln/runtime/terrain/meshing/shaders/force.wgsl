// Forces the splits that others depend on. Each is raised directly from below, so no chain passes from one to the next.

// So many threads share one split's generations.
const LANES = 16u;

// Whether all its parents are more urgent than it would make them. Whatever made them so covers its other ancestors.
fn is_covered(split: Split, urgency: u32) -> bool {
    let ancestors = ancestors_of(split, split.generation - STRIDE);
    for (var z = ancestors.first.y; z <= ancestors.last.y; z++) {
        for (var x = ancestors.first.x; x <= ancestors.last.x; x++) {
            let other = Split(vec2i(x, z), split.generation - STRIDE);
            if is_among(ancestors, split, other) && !(is_on_map(other) && urgency_in_table(other) > led(urgency, STRIDE)) {
                return false;
            }
        }
    }
    return true;
}

fn force_generation(split: Split, generation: u32, urgency: u32) {
    let ancestors = ancestors_of(split, generation);
    for (var z = ancestors.first.y; z <= ancestors.last.y; z++) {
        for (var x = ancestors.first.x; x <= ancestors.last.x; x++) {
            let other = Split(vec2i(x, z), generation);
            if is_among(ancestors, split, other) && is_on_map(other) {
                raise(other, urgency, true);
            }
        }
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn force(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var number = at.x; number < LANES * atomicLoad(&table.found); number += GROUP_SIZE * groups.x) {
        let place = meshing.first_listed + number / LANES;
        let split = listed_split(place);
        let urgency = atomicLoad(&table.slots[listed[place].slot].urgency);
        let nearest = STRIDE * (1u + number % LANES);
        if nearest <= split.generation && !is_covered(split, urgency) {
            for (var earlier = nearest; earlier <= split.generation; earlier += STRIDE * LANES) {
                force_generation(split, split.generation - earlier, led(urgency, earlier));
            }
        }
    }
}
