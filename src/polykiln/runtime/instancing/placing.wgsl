// Where a copy stands, relative to the camera. listing.py, scattering.py and walking.py do the same on the CPU.

struct Placed {
    exists: bool,
    world_from_model: mat3x4f,
    seed: u32,
    pace: f32,
}

fn placed(plan: Plan, number: u32) -> Placed {
    if number >= plan.candidate_count {
        return Placed();
    }
    let seed = random_word(plan.seed, number);
    if plan.kind == PLAN_LISTED {
        return placed_by_list(plan, number, seed);
    }
    if plan.kind == PLAN_SCATTERED {
        return placed_on_grid(plan, number, seed);
    }
    return placed_in_lane(plan, number, seed);
}

fn plan_triple(word: u32) -> vec3u {
    return vec3u(indices[word], indices[word + 1u], indices[word + 2u]);
}

fn plan_point_from(word: u32, whole: vec3i, rest: vec3f) -> vec3f {
    return vec3f(bitcast<vec3i>(plan_triple(word)) - whole) + (bitcast<vec3f>(plan_triple(word + 3u)) - rest);
}

// `facing` is the X and the Z of the way that the model's +Z points.
fn stood_upright(plan: Plan, seed: u32, position: vec3f, facing: vec2f) -> mat3x4f {
    let scale = mix(plan.scales.x, plan.scales.y, random_share(seed, DRAW_SCALE));
    let model = plan.upright_from_model;
    return mat3x4f(
        scale * (facing.y * model[0] + facing.x * model[2]) + vec4f(0.0, 0.0, 0.0, position.x),
        scale * model[1] + vec4f(0.0, 0.0, 0.0, position.y),
        scale * (facing.y * model[2] - facing.x * model[0]) + vec4f(0.0, 0.0, 0.0, position.z),
    );
}

fn placed_by_list(plan: Plan, number: u32, seed: u32) -> Placed {
    let word = plan.first_word + 15u * number;
    let position = plan_point_from(word, plan.camera_whole, plan.camera_rest);
    let matrix = mat3x4f(
        vec4f(bitcast<vec3f>(plan_triple(word + 6u)), position.x),
        vec4f(bitcast<vec3f>(plan_triple(word + 9u)), position.y),
        vec4f(bitcast<vec3f>(plan_triple(word + 12u)), position.z),
    );
    return Placed(true, matrix, seed, 1.0);
}

fn grid_layer_shift(layer: u32) -> vec2u {
    var shift = vec2u(0u);
    for (var digit = 0u; digit < 3u; digit++) {
        let low = (layer >> (2u * digit)) & 1u;
        let high = (layer >> (2u * digit + 1u)) & 1u;
        shift |= vec2u(low ^ high, low) << vec2u(15u - digit);
    }
    return shift;
}

fn placed_on_grid(plan: Plan, number: u32, seed: u32) -> Placed {
    let layer = number / (plan.cells.x * plan.cells.y);
    let home = number % (plan.cells.x * plan.cells.y);
    let word = random_word(random_word(plan.seed, home), DRAW_JITTER);
    let jittered = (vec2u(word & 0xFFFFu, word >> 16u) * plan.jitter) >> vec2u(16u);
    let steps = jittered + (65536u - plan.jitter) / 2u + grid_layer_shift(layer);
    let cell = (vec2u(home % plan.cells.x, home / plan.cells.x) + (steps >> vec2u(16u))) % plan.cells;
    let share = vec2f(steps & vec2u(0xFFFFu)) * (1.0 / 65536.0);
    if plan.map_size.x > 0u {
        let texel = min(vec2u((vec2f(cell) + share) * plan.texels_per_cell), plan.map_size - 1u);
        let at = texel.y * plan.map_size.x + texel.x;
        let filled = extractBits(indices[plan.first_word + at / 2u], 16u * (at & 1u), 16u);
        if layer * LAYER_STEPS + random_word(seed, DRAW_DENSITY) % LAYER_STEPS >= filled {
            return Placed();
        }
    }
    let level = (vec2f(vec2i(cell) - plan.camera_whole.xz) + share) * plan.cell_size;
    let heading = (random_share(seed, DRAW_TURN) - 0.5) * plan.turn;
    let position = vec3f(level.x, 0.0, level.y) - plan.camera_rest;
    return Placed(true, stood_upright(plan, seed, position, vec2f(sin(heading), cos(heading))), seed, 1.0);
}

fn lane_of(plan: Plan, number: u32) -> Lane {
    var low = 0u;
    var high = plan.lane_count;
    while high - low > 1u {
        let middle = (low + high) / 2u;
        if indices[plan.first_word + middle * LANE_WORDS] <= number {
            low = middle;
        } else {
            high = middle;
        }
    }
    let word = plan.first_word + low * LANE_WORDS;
    let table = plan_triple(word);
    let laps = plan_triple(word + 3u);
    let rates = bitcast<vec3f>(plan_triple(word + 6u));
    return Lane(table.x, table.y, table.z, laps.x, laps.y, laps.z, rates.x, rates.y, rates.z);
}

fn placed_in_lane(plan: Plan, number: u32, seed: u32) -> Placed {
    let lane = lane_of(plan, number);
    let strayed = u32(random_share(seed, DRAW_ALONG) * STRAY_ALONG * f32(lane.gap));
    let walked = lane.step * plan.whole_seconds + u32(fract(lane.laps_per_second * plan.rest_seconds) * 4294967296.0);
    let lap = lane.start + (number - lane.first_number) * lane.gap + strayed + walked;
    let share = f32(lap << lane.point_bits) / 4294967296.0;
    let points = (vec3u(0u, 1u, 2u) + (lap >> (32u - lane.point_bits))) & vec3u((1u << lane.point_bits) - 1u);
    let words = plan.first_word + lane.points + 6u * points;

    let whole = bitcast<vec3i>(plan_triple(words.y));
    let rest = bitcast<vec3f>(plan_triple(words.y + 3u));
    let behind = -plan_point_from(words.x, whole, rest);
    let ahead = plan_point_from(words.z, whole, rest);
    let forward = mix(behind, ahead, share).xz;
    let facing = select(vec2f(0.0, 1.0), normalize(forward), dot(forward, forward) > 1e-30);
    let curved = (ahead * share * share - behind * (1.0 - share) * (1.0 - share)) / 2.0;
    let aside = vec3f(facing.y, 0.0, -facing.x) * (random_share(seed, DRAW_ACROSS) - 0.5) * lane.sway;
    let position = plan_point_from(words.y, plan.camera_whole, plan.camera_rest) + curved + aside;
    return Placed(true, stood_upright(plan, seed, position, facing), seed, lane.pace);
}
