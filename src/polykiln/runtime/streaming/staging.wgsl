// A workgroup copies a page. Each kind of page gives `stored_word` and `store_word`.

// A row for each page, those that move first; then their words.
var<storage, read_write> staged: array<u32>;

const THREADS = 256u;

struct Copy {
    start: u32,
    count: u32,
    old_address: u32,
    address: u32,
}

fn copy_of(row: u32) -> Copy {
    let at = ROW_WORDS * row;
    return Copy(staged[at], staged[at + 1u], staged[at + 2u], staged[at + 3u]);
}

// A page's new place may overlap its old one, or another's, so all are lifted before any is laid.
@compute @workgroup_size(THREADS)
fn lift(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let copy = copy_of(group.x);
    for (var word = thread; word < copy.count; word += THREADS) {
        staged[copy.start + word] = stored_word(copy.old_address, word);
    }
}

@compute @workgroup_size(THREADS)
fn lay(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let copy = copy_of(group.x);
    for (var word = thread; word < copy.count; word += THREADS) {
        store_word(copy.address, word, staged[copy.start + word]);
    }
}
