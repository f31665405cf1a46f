// Gives each near character an understudy: pieces that the deformer and the tessellator then draw in its place.

var<storage, read> understudies: array<Understudy>;
var<storage, read_write> records: array<Record>;
var<storage, read_write> instances: array<Instance>;
var<storage, read_write> poses: array<vec4f>;

fn take_part(part: Understudy, character: u32, rate: u32) {
    let first_joint = character + CHARACTER_JOINTS + 12u * part.first_joint;
    var model_from_mesh = mat3x4f(vec4f(part.mirror, 0.0, 0.0, 0.0), vec4f(0.0, 1.0, 0.0, 0.0), vec4f(0.0, 0.0, 1.0, 0.0));
    for (var row = 0u; row < 3u * part.joint_count; row++) {
        poses[part.first_float / 4u + row] = row_at(first_joint + 4u * row) * select(1.0, part.mirror, row % 3u == 0u);
    }
    if part.joint_count == 0u {
        model_from_mesh = matrix_at(first_joint);
    }
    let world_from_mesh = chained(matrix_at(character + CHARACTER_PLACEMENT), model_from_mesh);
    records[part.record].world_from_mesh = world_from_mesh;
    records[part.record].character = character;
    let instance = &instances[part.instance];
    (*instance).world_from_mesh = world_from_mesh;
    (*instance).stream = part.stream;
    (*instance).pin = rate;
    (*instance).scale = stretch_of(world_from_mesh) * part.scale;
    (*instance).skin_scale = part.skin_scale;
}

// N characters at a rate of M * T / N have no more triangles than M at T. Past N = M * T, the farthest stay meshes.
@compute @workgroup_size(GROUP_SIZE)
fn enlist(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var number = at.x; number < herds[troop.herd].plan.candidate_count; number += GROUP_SIZE * groups.x) {
        let character = character_at(number);
        let own_bin = DISTANCE_BINS - indices[character + CHARACTER_BIN];
        if own_bin == DISTANCE_BINS {
            continue;
        }
        var near_count = 0u;
        var bin = 0u;
        for (; bin < DISTANCE_BINS && near_count + atomicLoad(&roll.bins[bin]) <= troop.most_near; bin++) {
            near_count += atomicLoad(&roll.bins[bin]);
        }
        if own_bin >= bin {
            continue;
        }
        let rate = clamp(troop.fully_tessellated * troop.full_rate / near_count, 1u, troop.full_rate);
        let slot = atomicAdd(&roll.enlisted, 1u);
        if slot == 0u {
            roll.rate = rate;
        }
        indices[character + CHARACTER_IS_TESSELLATED] = 1u;
        for (var part = 0u; part < troop.part_count; part++) {
            take_part(understudies[slot * troop.part_count + part], character, rate);
        }
    }
}
