// Places instances, culls them, picks their levels, and lists the pages that each eye may need of them.

var<uniform> frame: Frame;
var<storage, read> indices: array<u32>;
var<storage, read> herds: array<Herd>;
var<storage, read_write> records: array<Record>;

// In pixels or texels. Anything smaller would cover a sample once in twenty times.
const LEAST_DIAMETER = 0.125;

// A cascade draws foliage at the level that the view would at this many pixels for each of its texels.
const SHADOW_LEVEL_PIXELS = 0.4;

// `pixel` is the width of one at the copy.
fn level_of(herd: u32, sphere: vec4f, pixel: f32) -> u32 {
    if herds[herd].pin != NO_NUMBER {
        return herds[herd].pin;
    }
    let diagonal = herds[herd].diagonal * sphere.w / (herds[herd].sphere.w * pixel * cut.coarsening);
    if HAS_BILLBOARDS && diagonal < herds[herd].billboard.widest {
        return herds[herd].billboard.level;
    }
    var level = 0u;
    while diagonal < herds[herd].levels[level].coverage * f32(frame.size.y) {
        level++;
    }
    return level;
}

fn level_in(eye: u32, record: Record, sphere: vec4f) -> u32 {
    if eye == VIEW || eye == UNSEEN || herds[record.herd].has_foliage == 0u {
        return record.level;
    }
    return max(record.level, level_of(record.herd, sphere, frame.cascades[eye - 1u].texel / SHADOW_LEVEL_PIXELS));
}

fn is_impostor(record: Record, eye: u32, sphere: vec4f) -> bool {
    let may_be = HAS_CROWDS && record.character != 0u && herds[record.herd].pin == NO_NUMBER;
    return may_be && diameter_in(eye, sphere) < IMPOSTOR_SIDE * min(cut.coarsening, 2.0);
}

// Pages come by falling error, so all that may matter come first.
fn list_pages(number: u32, record: Record, eye: u32, sphere: vec4f) {
    let herd = &herds[record.herd];
    if eye == VIEW {
        atomicAdd(&tallies[INSTANCES], 1u);
    }
    if is_impostor(record, eye, sphere) {
        let box = pixels_under(eye, sphere);
        append(runs_of(eye), number, eye, IMPOSTOR_ROWS | box.y, box.w - box.y, RUN_TRIANGLES, 1u);
        if eye == VIEW {
            records[number].level = MOST_LEVELS;
            atomicAdd(&tallies[IMPOSTORS], 1u);
        }
        return;
    }
    if HAS_CROWDS && record.character != 0u && eye == VIEW {
        atomicAdd(&tallies[MESHES], 1u);
    }
    let level_number = level_in(eye, record, sphere);
    if HAS_BILLBOARDS && level_number == (*herd).billboard.level {
        let box = billed(record, eye).box;
        if all(box.xy < box.zw) {
            append(BILLBOARDS, number, eye, box.y, box.w - box.y, BAND_ROWS, 1u);
        }
        atomicAdd(&tallies[BILLED], u32(eye == VIEW));
        return;
    }
    let level = (*herd).levels[level_number];
    let least = allowed_error(record, level.sphere, eye, select(0.99 * cut.coarsening, LEAST_URGENCY, (*herd).is_streamed == 1u));
    var low = 0u;
    var high = level.page_count;
    while low < high {
        let middle = (low + high) / 2u;
        let matters = pages[level.first_page + middle].error > least;
        low = select(low, middle + 1u, matters);
        high = select(middle, high, matters);
    }
    if low > ENTRY_PAGES {
        append(PAGE_LIST, number, eye, level.first_page, low, ENTRY_PAGES, 1u);
    } else {
        open_pages(Task(number, eye, low), record, level.first_page);
    }
}

fn herd_of(candidate: u32) -> u32 {
    var low = 0u;
    var high = cut.herd_count;
    while high - low > 1u {
        let middle = (low + high) / 2u;
        let is_before = candidate < herds[middle].first_candidate;
        low = select(middle, low, is_before);
        high = select(high, middle, is_before);
    }
    return low;
}

// A bit for each eye that needs it.
fn eyes_on(sphere: vec4f) -> u32 {
    var eyes = 0u;
    for (var eye = 0u; eye <= frame.cascade_count; eye++) {
        eyes |= u32(is_within(eye, sphere) && diameter_in(eye, sphere) > LEAST_DIAMETER * cut.coarsening) << eye;
    }
    return eyes;
}

// Its level is that of a copy so many times as far away.
fn enter(number: u32, own: Record, sphere: vec4f, seen_by: u32, farness: f32) {
    var record = own;
    record.drawing = DRAWING_CLUSTERED;
    record.level = level_of(record.herd, sphere, farness * length(sphere.xyz) * length(frame.ray_down));
    record.pinned_error = herds[record.herd].pinned_error;
    record.material = herds[record.herd].billboard.material_word;
    records[number] = record;
    var eyes = seen_by;
    if (eyes & 1u) == 1u && is_hidden(sphere) && append(LATE_INSTANCES, number, VIEW, 0u, 1u, 1u, 0u) {
        eyes ^= 1u;
    }
    for (; eyes != 0u; eyes &= eyes - 1u) {
        list_pages(number, record, firstTrailingBit(eyes), sphere);
    }
}

fn place_one(candidate: u32) {
    var record: Record;
    record.herd = herd_of(candidate);
    let herd = &herds[record.herd];
    let copy = placed((*herd).plan, candidate - (*herd).first_candidate);
    if !copy.exists {
        return;
    }
    if HAS_CROWDS && (*herd).first_character != 0u {
        record.character = (*herd).first_character + (*herd).character_words * (candidate - (*herd).first_candidate);
        if indices[record.character + CHARACTER_IS_TESSELLATED] == 1u {
            return;
        }
    }
    let sphere = sphere_by(copy.world_from_model, (*herd).sphere);
    var eyes = eyes_on(sphere);
    if (eyes & 1u) == 0u && (*herd).is_streamed == 1u {
        eyes |= 1u << UNSEEN;
    }
    if eyes == 0u {
        return;
    }
    record.world_from_mesh = copy.world_from_model;
    record.first_index = copy.seed;
    enter(cut.first_record + atomicAdd(&counts[counter(RECORDS)], 1u), record, sphere, eyes, 1.0);
}

@compute @workgroup_size(GROUP_SIZE)
fn place(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {
    clear_tallies(lane);
    for (var candidate = at.x; candidate < cut.candidate_count; candidate += GROUP_SIZE * groups.x) {
        place_one(candidate);
    }
    hand_in_tallies(lane);
}

@compute @workgroup_size(GROUP_SIZE)
fn retry(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {
    clear_tallies(lane);
    for (var late = at.x; late < list_length(LATE_INSTANCES, 0u); late += GROUP_SIZE * groups.x) {
        let number = task_of(entry_of(LATE_INSTANCES, late).x).record;
        let record = records[number];
        let sphere = sphere_by(record.world_from_mesh, herds[record.herd].sphere);
        let eye = select(u32(VIEW), u32(UNSEEN), is_hidden(sphere));
        if eye == VIEW || herds[record.herd].is_streamed == 1u {
            list_pages(number, record, eye, sphere);
        }
    }
    for (var late = at.x; late < list_length(LATE_CLUSTERS, 0u); late += GROUP_SIZE * groups.x) {
        let entry = entry_of(LATE_CLUSTERS, late);
        let task = task_of(entry.x);
        if !is_hidden(sphere_by(records[task.record].world_from_mesh, row_at(entry.y))) {
            list_runs(task, entry.y);
        }
    }
    hand_in_tallies(lane);
}
