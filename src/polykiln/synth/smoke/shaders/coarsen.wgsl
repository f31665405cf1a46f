// Sums the last sparse level into all that are coarser. A thread does two levels alone, and its group the other four.

var<storage, read_write> wanted: array<vec4f>;
var<storage, read_write> tally: array<i32>;

const SIDE = 16u;

var<workgroup> sums: array<f32, SIDE * SIDE>;

fn sum_of(block: vec2i) -> f32 {
    let level = pyramid.levels[SPARSE_LEVELS - 1];
    return select(0.0, total(wanted[block_index(level, min(block, level.blocks - 1))]), is_within(block, level.blocks));
}

fn quartered(block: vec2i) -> vec4f {
    let first = 2 * block;
    return vec4f(sum_of(first), sum_of(first + vec2i(1, 0)), sum_of(first + vec2i(0, 1)), sum_of(first + 1));
}

// Levels past the coarsest have no blocks.
fn stored(level: i32, block: vec2i, value: vec4f) -> f32 {
    if is_within(block, pyramid.levels[level].blocks) {
        wanted[block_index(pyramid.levels[level], block)] = value;
    }
    return total(value);
}

@compute @workgroup_size(SIDE, SIDE)
fn coarsen(@builtin(global_invocation_id) at: vec3u, @builtin(local_invocation_index) index: u32) {
    // After the first cycle the tiles have been chosen, and the next survey counts from zero.
    if pyramid.is_first == 0u && all(at.xy < vec2u(SIDE)) {
        for (var word = index; word < ACTIVE_COUNTS; word += SIDE * SIDE) {
            tally[word] = 0;
        }
    }
    let first = 2 * vec2i(at.xy);
    let blocks = mat4x4f(quartered(first), quartered(first + vec2i(1, 0)), quartered(first + vec2i(0, 1)), quartered(first + 1));
    sums[index] = stored(SPARSE_LEVELS + 1, vec2i(at.xy), vec4f(
        stored(SPARSE_LEVELS, first, blocks[0]),
        stored(SPARSE_LEVELS, first + vec2i(1, 0), blocks[1]),
        stored(SPARSE_LEVELS, first + vec2i(0, 1), blocks[2]),
        stored(SPARSE_LEVELS, first + 1, blocks[3]),
    ));
    for (var halvings = 1u; halvings <= 4u; halvings++) {
        workgroupBarrier();
        let reach = 1u << (halvings - 1u);
        if ((at.x | at.y) & (2u * reach - 1u)) == 0u {
            let above = index + reach * SIDE;
            let value = vec4f(sums[index], sums[index + reach], sums[above], sums[above + reach]);
            sums[index] = stored(SPARSE_LEVELS + 1 + i32(halvings), vec2i(at.xy >> vec2u(halvings)), value);
        }
    }
}
