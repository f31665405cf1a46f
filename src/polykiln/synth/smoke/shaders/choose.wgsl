// Lists the tiles that have flow, and their neighbours. Those left out hold a set share of the divergence at most.

var<storage, read> energies: array<f32>;
var<storage, read_write> tally: array<atomic<i32>>;

// Of the sum of squares. The coarse levels still remove whatever of it is smooth.
const NEGLECTED_SHARE = 1e-5;

var<workgroup> running: array<f32, EXPONENTS>;
var<workgroup> neglected_exponents: atomic<u32>;

fn least_with_exponent(exponent: u32) -> f32 {
    return bitcast<f32>(min(exponent, 254u) << 23u);
}

fn four_counts(first: u32) -> vec4f {
    let at = first + EXPONENTS * vec4u(0u, 1u, 2u, 3u);
    return vec4f(vec4i(atomicLoad(&tally[at.x]), atomicLoad(&tally[at.y]), atomicLoad(&tally[at.z]), atomicLoad(&tally[at.w])));
}

// From `first` along a row, up to `last`.
fn four_energies(first: i32, last: i32) -> vec4f {
    let at = min(first + vec4i(0, 1, 2, 3), vec4i(last));
    return vec4f(energies[at.x], energies[at.y], energies[at.z], energies[at.w]);
}

fn least_energy_kept(exponent: u32) -> f32 {
    atomicStore(&neglected_exponents, 0u);
    const_assert HISTOGRAMS == 8;
    var sum = total(four_counts(exponent) + four_counts(exponent + 4u * EXPONENTS)) * least_with_exponent(exponent);
    for (var reach = 1u; reach < EXPONENTS; reach *= 2u) {
        running[exponent] = sum;
        workgroupBarrier();
        sum += select(0.0, running[(exponent - reach) % EXPONENTS], exponent >= reach);
        workgroupBarrier();
    }
    running[exponent] = sum;
    workgroupBarrier();
    if sum <= NEGLECTED_SHARE * running[EXPONENTS - 1] {
        atomicMax(&neglected_exponents, exponent + 1u);
    }
    workgroupBarrier();
    return least_with_exponent(atomicLoad(&neglected_exponents));
}

// A group judges a batch of one level's tiles.
fn choose(depth: u32, batch: i32, index: u32) {
    let level = pyramid.levels[depth];
    let least = least_energy_kept(index);
    let number = batch * EXPONENTS + i32(index);
    if number >= level.tile_count {
        return;
    }
    let finest = pyramid.levels[0].tiles;
    let tile = tile_numbered(level, number);
    let low = max((tile - 1) << vec2u(depth), vec2i());
    let high = min((tile + 2) << vec2u(depth), finest);
    var most = vec4f();
    for (var y = low.y; y < high.y; y++) {
        // A whole row at once, so that its loads overlap.
        const_assert SPARSE_LEVELS <= 3;
        let first = y * finest.x + low.x;
        let last = y * finest.x + high.x - 1;
        most = max(max(most, four_energies(first, last)), max(four_energies(first + 4, last), four_energies(first + 8, last)));
    }
    let is_active = any(most >= vec4f(least));
    tiles[level.first_tile + number].is_active = i32(is_active);
    if is_active {
        tiles[level.first_tile + atomicAdd(&tally[ACTIVE_COUNTS + depth], 1)].listed = number;
    } else if depth > 0u {
        tiles[level.first_tile + level.tile_count - 1 - atomicAdd(&tally[IDLE_COUNTS + depth], 1)].listed = number;
    }
}

// The coarse levels do not depend on the choice, and leave most of a GPU idle, so both are made at once.
@compute @workgroup_size(WINDOW, WINDOW)
fn solve_coarse_and_choose(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) thread: vec3u) {
    const_assert WINDOW * WINDOW == EXPONENTS;
    var batch = i32(group.x) - pyramid.levels[pyramid.level].tile_count;
    if batch < 0 {
        climb(i32(group.x), vec2i(thread.xy));
        return;
    }
    var depth = 0u;
    for (; batch * EXPONENTS >= pyramid.levels[depth].tile_count; depth++) {
        batch -= (pyramid.levels[depth].tile_count + EXPONENTS - 1) / EXPONENTS;
    }
    choose(depth, batch, thread.y * WINDOW + thread.x);
}
