// Poses a crowd's characters, and hands the nearest to the tessellator.

var<uniform> frame: Frame;
var<uniform> cut: Cut;
var<uniform> troop: Troop;
var<storage, read> herds: array<Herd>;
var<storage, read_write> indices: array<u32>;
var<storage, read_write> roll: Roll;

struct Roll {
    enlisted: atomic<u32>,
    rate: u32,
    // The near ones that are in view, by distance.
    bins: array<atomic<u32>, DISTANCE_BINS>,
}

fn character_at(number: u32) -> u32 {
    return herds[troop.herd].first_character + herds[troop.herd].character_words * number;
}

fn store_matrix(at: u32, matrix: mat3x4f) {
    for (var word = 0u; word < 12u; word++) {
        indices[at + word] = bitcast<u32>(matrix[word / 4u][word % 4u]);
    }
}

// Past the last where it is not near.
fn bin_of(placement: mat3x4f) -> u32 {
    let sphere = sphere_by(placement, herds[troop.herd].sphere);
    let bin = u32(min(length(sphere.xyz) / troop.near_distance, 1.0) * DISTANCE_BINS);
    return select(u32(DISTANCE_BINS), bin, is_within(VIEW, sphere));
}

fn pose_joint(number: u32, joint: u32) {
    let plan = herds[troop.herd].plan;
    let copy = placed(plan, number);
    if !copy.exists {
        return;
    }
    let clip = troop.clips[random_word(copy.seed, DRAW_CLIP) % troop.clip_count];
    // Whole seconds are counted in integers, which lose nothing as the hours pass.
    let rate = clip.rate.x * copy.pace;
    let whole = f32(u32(fract(rate) * 4294967040.0) * plan.whole_seconds) / 4294967296.0;
    let lap = min(fract(random_share(copy.seed, DRAW_PHASE) + whole + rate * plan.rest_seconds), 0.999999);
    let steps = lap * f32(clip.steps);
    let before = clip.first_pose + 12u * (u32(steps) * troop.joint_count + joint);
    let character = character_at(number);
    let blend = matrix_at(before) * (1.0 - fract(steps)) + matrix_at(before + 12u * troop.joint_count) * fract(steps);
    store_matrix(character + CHARACTER_JOINTS + 12u * joint, blend);
    if joint == 0u {
        indices[character + CHARACTER_IS_TESSELLATED] = 0u;
        indices[character + CHARACTER_SEED] = copy.seed;
        indices[character + CHARACTER_TROOP] = troop.address;
        indices[character + CHARACTER_IMPOSTOR] = clip.first_impostor + IMPOSTOR_POSE_WORDS * u32(lap * f32(clip.impostor_steps));
        store_matrix(character + CHARACTER_PLACEMENT, copy.world_from_model);
        let bin = bin_of(copy.world_from_model);
        // It is kept, since another pass might round it into another bin.
        indices[character + CHARACTER_BIN] = DISTANCE_BINS - bin;
        if bin < DISTANCE_BINS {
            atomicAdd(&roll.bins[bin], 1u);
        }
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn pose(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let count = herds[troop.herd].plan.candidate_count * troop.joint_count;
    for (var number = at.x; number < count; number += GROUP_SIZE * groups.x) {
        pose_joint(number / troop.joint_count, number % troop.joint_count);
    }
}
