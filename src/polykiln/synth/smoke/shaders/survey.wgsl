// A solve's only pass over the whole grid: finds the divergence, sums it for the first cycle, and notes each tile's share.

var<storage, read_write> residuals: array<vec4f>;
var<storage, read_write> energies: array<f32>;
var<storage, read_write> tally: array<atomic<i32>>;
var<storage, read> tiles: array<Tile>;
var<storage, read> walled: array<u32>;

// Pressure is not smooth near an obstacle, however little divergence there is.
const ALWAYS_ACTIVE = 3e38;

// A word for each block, and after them one for each column of blocks.
var<workgroup> squares: array<f32, TILE * TILE + TILE>;

fn four_squares(first: u32, stride: u32) -> vec4f {
    return vec4f(squares[first], squares[first + stride], squares[first + 2u * stride], squares[first + 3u * stride]);
}

// Written out, since the whole group waits for it and a loop's loads would not overlap.
fn sum_of_line(first: u32, stride: u32) -> f32 {
    const_assert TILE == 12;
    return total(four_squares(first, stride) + four_squares(first + 4u * stride, stride) + four_squares(first + 8u * stride, stride));
}

fn noted_divergence(block: vec2i) -> vec4f {
    var divergence = vec4f();
    if is_within(block, pyramid.levels[0].blocks) {
        divergence = divergence_of(block);
        wanted[block_index(pyramid.levels[0], block)] = divergence;
    }
    return divergence;
}

// Later cycles write only active tiles, and read zero elsewhere.
fn forget_residual(block: vec2i) {
    for (var level = 0u; level < SPARSE_LEVELS; level++) {
        if is_within(block, pyramid.levels[0].blocks) && ((block.x | block.y) & ((1i << level) - 1)) == 0 {
            residuals[block_index(pyramid.levels[level], block >> vec2u(level))] = vec4f();
        }
    }
}

@compute @workgroup_size(TILE, TILE)
fn gather_only(@builtin(global_invocation_id) at: vec3u, @builtin(local_invocation_index) index: u32) {
    sums[index] = total(noted_divergence(vec2i(at.xy)));
    workgroupBarrier();
    gather(vec2i(at.xy), i32(index));
}

@compute @workgroup_size(TILE, TILE)
fn survey(@builtin(global_invocation_id) at: vec3u, @builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) index: u32) {
    let number = i32(tile.y) * pyramid.levels[0].tiles.x + i32(tile.x);
    let was_active = tiles[number].is_active == 1;
    let is_walled = HAS_OBSTACLES && walled[number] == 1u;
    let divergence = noted_divergence(vec2i(at.xy));
    sums[index] = total(divergence);
    squares[index] = dot(divergence, divergence);
    workgroupBarrier();
    if index < TILE {
        squares[TILE * TILE + index] = sum_of_line(index, TILE);
    }
    workgroupBarrier();
    if index == 0u {
        let energy = sum_of_line(TILE * TILE, 1u);
        energies[number] = select(energy, ALWAYS_ACTIVE, is_walled);
        if energy > 0.0 {
            atomicAdd(&tally[u32(number) % HISTOGRAMS * EXPONENTS + (bitcast<u32>(energy) >> 23u)], 1);
        }
    }
    gather(vec2i(at.xy), i32(index));
    if was_active {
        forget_residual(vec2i(at.xy));
    }
    if number == 0 && index < 2 * SPARSE_LEVELS {
        atomicStore(&tally[ACTIVE_COUNTS + index], 0);
    }
}
