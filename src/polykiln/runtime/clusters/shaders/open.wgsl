// Finds the cut through the listed pages, culls its clusters, and notes which pages are wanted.

var<storage, read> pages: array<PageRow>;
var<storage, read_write> wanted: array<atomic<u32>>;

const LEAST_URGENCY = 0.25;
const UNSEEN_URGENCY = 0.4;

// What is only reported is summed in each group first.
var<workgroup> tallies: array<atomic<u32>, DRAWS>;

// wgpu does not clear a group's memory.
fn clear_tallies(lane: u32) {
    if lane < DRAWS {
        atomicStore(&tallies[lane], 0u);
    }
    workgroupBarrier();
}

fn hand_in_tallies(lane: u32) {
    workgroupBarrier();
    if lane < DRAWS && atomicLoad(&tallies[lane]) > 0u {
        atomicAdd(&counts[counter(lane)], atomicLoad(&tallies[lane]));
    }
}

fn list_runs(task: Task, cluster: u32) {
    append(runs_of(task.eye), task.record, task.eye, cluster + indices[cluster + 5u], indices[cluster + 6u], RUN_TRIANGLES, TRIANGLE_WORDS);
    if task.eye == VIEW {
        atomicAdd(&tallies[TRIANGLES], indices[cluster + 6u]);
    }
}

fn is_open(record: Record, page_number: u32, eye: u32) -> bool {
    if page_number == NO_NUMBER || address_of(page_number) == 0u {
        return false;
    }
    return allowed_error(record, pages[page_number].sphere, eye, cut.coarsening) < pages[page_number].error;
}

fn note_want(record: Record, page_number: u32, eye: u32, is_seen: bool) {
    let urgency = min(pages[page_number].error / allowed_error(record, pages[page_number].sphere, eye, 1.0), 1e30);
    let bits = bitcast<u32>(urgency * select(UNSEEN_URGENCY, 1.0, is_seen));
    if urgency > LEAST_URGENCY && atomicLoad(&wanted[page_number]) < bits {
        atomicMax(&wanted[page_number], bits);
    }
}

fn open_page(task: Task, record: Record, page_number: u32) {
    // A pose takes clusters out of their spheres.
    let is_posed = HAS_CROWDS && record.character != 0u;
    let bounds = sphere_by(record.world_from_mesh, pages[page_number].bounds);
    let is_in_sight = task.eye != UNSEEN && (is_posed || is_within(task.eye, bounds));
    if herds[record.herd].is_streamed == 1u {
        note_want(record, page_number, task.eye, is_in_sight && !(task.eye == VIEW && is_hidden(bounds)));
    }
    if !is_in_sight {
        return;
    }
    let page = address_of(page_number);
    // The page, then each cluster's source, go through one call. Two could round apart, and both be drawn or neither.
    for (var number = 0u; number == 0u || number <= indices[page + 10u]; number++) {
        let cluster = page + HEADER_WORDS + CLUSTER_WORDS * (max(number, 1u) - 1u);
        let opens = is_open(record, select(indices[cluster + 4u], page_number, number == 0u), task.eye);
        if number == 0u && !opens {
            return;
        }
        if opens {
            continue;
        }
        let sphere = sphere_by(record.world_from_mesh, row_at(cluster));
        if !is_posed && !is_within(task.eye, sphere) {
            continue;
        }
        let is_late = !is_posed && task.eye == VIEW && is_hidden(sphere);
        if !is_late || (turn.phase == 0u && !append(LATE_CLUSTERS, task.record, VIEW, cluster, 1u, 1u, 0u)) {
            list_runs(task, cluster);
        }
    }
}

// In a plant's heights. A terrain's lowest point may be kilometres below, but a plant's shadow ends near its foot.
const PLANT_DROP = 3.0;

fn cast_as(herd: u32) {
    longest_drop = select(3e38, PLANT_DROP * herds[herd].sowing.largest, herds[herd].sowing.bed_size > 0u);
}

fn open_pages(task: Task, record: Record, first: u32) {
    for (var page_number = first; page_number < first + task.size; page_number++) {
        open_page(task, record, page_number);
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn open(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) lane: u32) {
    clear_tallies(lane);
    let end = list_length(PAGE_LIST, turn.phase);
    for (var number = phase_start(PAGE_LIST) + at.x; number < end; number += GROUP_SIZE * groups.x) {
        let entry = entry_of(PAGE_LIST, number);
        let task = task_of(entry.x);
        cast_as(records[task.record].herd);
        open_pages(task, records[task.record], entry.y);
    }
    hand_in_tallies(lane);
}
