// Writes the indices of the marked triangles, in a list for each stream and eye, and the draws of those lists.

var<storage, read_write> indices: array<u32>;
// By stream and eye.
var<storage, read_write> draws: array<Draw>;

// The marks that have lists. If the cascades' would not fit side by side, they share one, which always does.
const APART = EVERY_EYE;
const SHARED = 1u | 1u << IN_A_CASCADE;

var<workgroup> marked: array<u32, COUNTS>;
var<workgroup> first_indices: array<u32, COUNTS>;
var<workgroup> group_run_count: u32;

fn indices_before(list: u32, listed_marks: u32) -> u32 {
    var count = 0u;
    for (var earlier = 0u; earlier < list; earlier++) {
        count += 3u * marked[earlier] * ((listed_marks >> (earlier % COUNTED_MARKS)) & 1u);
    }
    return count;
}

// It keeps the run's order, in which vertices are soon used again.
fn list_run(run: Run, mark: u32) {
    let count = marked_count(run, mark);
    if count == 0u {
        return;
    }
    let list = COUNTED_MARKS * stream_of(run) + mark;
    var next = first_indices[list] + 3u * atomicAdd(&group_counts[list], count);
    for (var triangle = 0u; triangle < RUN_LENGTH; triangle++) {
        if ((marks_of(run, triangle) >> mark) & 1u) == 1u {
            let numbers = vertices_of(run, triangle);
            indices[next] = numbers.x;
            indices[next + 1u] = numbers.y;
            indices[next + 2u] = numbers.z;
            next += 3u;
        }
    }
    // Shading finds a triangle by its place in the view's list.
    if mark == 0u {
        let record = vertices[run.first_vertex].record;
        records[record].first_index = first_indices[list];
        records[record].base_vertex = 0u;
    }
}

@compute @workgroup_size(GROUP_SIZE)
fn list(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32, @builtin(num_workgroups) groups: vec3u) {
    let list_count = COUNTED_MARKS * listing.stream_count;
    if thread < list_count {
        atomicStore(&group_counts[thread], 0u);
        marked[thread] = atomicLoad(&laid.marked[thread]);
    }
    if thread == 0u {
        group_run_count = atomicLoad(&laid.run_count);
    }
    let run_count = workgroupUniformLoad(&group_run_count);
    if GROUP_SIZE * group.x > run_count {
        return;
    }
    let listed_marks = select(APART, SHARED, indices_before(list_count, APART) > listing.index_room);
    for (var number = GROUP_SIZE * group.x + thread; number < run_count; number += GROUP_SIZE * groups.x) {
        count_marks(laid.runs[number]);
    }
    workgroupBarrier();
    // Each count becomes the group's place in its list.
    if thread < list_count {
        first_indices[thread] = listing.first_index + indices_before(thread, listed_marks);
        let count = atomicLoad(&group_counts[thread]);
        if count > 0u {
            atomicStore(&group_counts[thread], atomicAdd(&laid.listed[thread], count));
        }
    }
    workgroupBarrier();
    if group.x == 0u && thread < EYES * listing.stream_count {
        let eye = thread % EYES;
        let is_shared = listed_marks == SHARED && eye > 0u;
        let drawn = COUNTED_MARKS * (thread / EYES) + select(eye, u32(IN_A_CASCADE), is_shared);
        draws[thread] = Draw(3u * marked[drawn], 1u, first_indices[drawn], 0u, 0u);
    }
    for (var number = GROUP_SIZE * group.x + thread; number < run_count; number += GROUP_SIZE * groups.x) {
        let run = laid.runs[number];
        for (var marks = listed_marks; marks != 0u; marks &= marks - 1u) {
            list_run(run, firstTrailingBit(marks));
        }
    }
}
