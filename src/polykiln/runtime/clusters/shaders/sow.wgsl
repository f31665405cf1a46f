// Lists the plants that each eye may see.

// It runs once.
const turn = Turn(0u, 0u);

// Each plant's sizes for its levels differ by up to this share, so that no line runs through a forest.
const LEVEL_SPREAD = 0.15;
// How far its foliage may be lighter or darker, and yellower or bluer.
const SHADE_SPREAD = 0.2;
const HUE_SPREAD = 0.12;

fn sow_one(candidate: u32) {
    let first = herd_of(candidate);
    cast_as(first);
    let plant = sown(first, candidate - herds[first].first_candidate);
    if !plant.exists {
        return;
    }
    let sphere = sphere_by(plant.world_from_model, herds[plant.herd].sphere);
    var eyes = eyes_on(sphere);
    for (var eye = 1u; eye <= frame.cascade_count; eye++) {
        eyes &= ~(u32(!casts_in(eye, herds[first].sowing, 2.0 * sphere.w)) << eye);
    }
    if eyes == 0u {
        return;
    }
    let number = atomicAdd(&counts[counter(PLANTS)], 1u);
    if number >= cut.plant_room {
        return;
    }
    let draws = 2.0 * unpack4x8unorm(random_word(plant.seed, DRAW_TINT)) - 1.0;
    let tint = (1.0 + SHADE_SPREAD * draws.x) * (1.0 + HUE_SPREAD * draws.y * vec3f(1.0, 0.0, -0.5));
    var record: Record;
    record.herd = plant.herd;
    record.world_from_mesh = plant.world_from_model;
    record.first_index = plant.seed;
    record.base_vertex = packed_tint(tint);
    enter(cut.first_plant + number, record, sphere, eyes, 1.0 + LEVEL_SPREAD * draws.z);
}

@compute @workgroup_size(GROUP_SIZE)
fn sow(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {
    clear_tallies(lane);
    for (var number = at.x; number < cut.sown_count; number += GROUP_SIZE * groups.x) {
        sow_one(cut.candidate_count + number);
    }
    hand_in_tallies(lane);
}
