// The frame's work lists, of two words an entry. Each is filled in the first phase, and added to in the second.

var<storage, read_write> lists: array<vec2u>;
var<storage, read_write> counts: array<atomic<u32>>;

// An entry's first word.
struct Task {
    record: u32,
    eye: u32,
    size: u32,
}

fn counter(number: u32) -> u32 {
    return FIRST_COUNTER + COUNTER_SPACING * number;
}

fn packed_task(task: Task) -> u32 {
    return task.record | task.eye << RECORD_BITS | task.size << (RECORD_BITS + 3u);
}

fn task_of(word: u32) -> Task {
    return Task(extractBits(word, 0u, RECORD_BITS), extractBits(word, RECORD_BITS, 3u), word >> (RECORD_BITS + 3u));
}

// After that phase.
fn list_length(list: u32, phase: u32) -> u32 {
    return min(atomicLoad(&counts[counter(2u * list)]) + phase * atomicLoad(&counts[counter(2u * list + 1u)]), cut.lists[list].y);
}

fn phase_start(list: u32) -> u32 {
    return select(0u, list_length(list, 0u), turn.phase == 1u);
}

fn entry_of(list: u32, number: u32) -> vec2u {
    return lists[cut.lists[list].x + number];
}

// The number of the first of so many new entries, which may be past the list's room.
fn reserve(list: u32, count: u32) -> u32 {
    let at = atomicAdd(&counts[counter(2u * list + turn.phase)], count);
    if turn.phase == 1u {
        return at + atomicLoad(&counts[counter(2u * list)]);
    }
    return at;
}

// Cuts `count` things, `stride` apart, into entries of up to `most`. False if the list is too full for all of them.
fn append(list: u32, record: u32, eye: u32, first: u32, count: u32, most: u32, stride: u32) -> bool {
    var at = reserve(list, (count + most - 1u) / most);
    for (var done = 0u; done < count; done += most) {
        if at >= cut.lists[list].y {
            return false;
        }
        lists[cut.lists[list].x + at] = vec2u(packed_task(Task(record, eye, min(count - done, most))), first + stride * done);
        at++;
    }
    return true;
}

fn runs_of(eye: u32) -> u32 {
    return select(u32(SHADOW_RUNS), u32(VIEW_RUNS), eye == VIEW);
}
