// Lists the tiles that have flow, and their neighbours. Those left out hold a set share of the divergence at most.

var<storage, read> energies: array<f32>;
var<storage, read_write> tally: array<atomic<i32>>;
var<storage, read_write> tiles: array<Tile>;

// Of the sum of squares. The coarse levels still remove whatever of it is smooth.
const NEGLECTED_SHARE = 1e-5;

var<workgroup> running: array<f32, EXPONENTS>;
var<workgroup> neglected_exponents: atomic<u32>;

fn least_with_exponent(exponent: u32) -> f32 {
    return bitcast<f32>(min(exponent, 254u) << 23u);
}

fn least_energy_kept(exponent: u32) -> f32 {
    atomicStore(&neglected_exponents, 0u);
    var sum = f32(atomicLoad(&tally[exponent])) * least_with_exponent(exponent);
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

@compute @workgroup_size(EXPONENTS)
fn choose(@builtin(global_invocation_id) at: vec3u, @builtin(local_invocation_index) index: u32) {
    let least = least_energy_kept(index);
    let level = pyramid.levels[at.y];
    let number = i32(at.x);
    if number >= level.tile_count {
        return;
    }
    let finest = pyramid.levels[0].tiles;
    let tile = tile_numbered(level, number);
    let low = max((tile - 1) << vec2u(at.y), vec2i());
    let high = min((tile + 2) << vec2u(at.y), finest);
    var most = 0.0;
    for (var y = low.y; y < high.y; y++) {
        // Three at a time, so that the loads overlap.
        for (var x = low.x; x < high.x; x += 3) {
            let three = y * finest.x + min(x + vec3i(0, 1, 2), vec3i(high.x - 1));
            most = max(max(most, energies[three.x]), max(energies[three.y], energies[three.z]));
        }
    }
    let is_active = most >= least;
    let rank = atomicAdd(&tally[EXPONENTS + at.y + select(u32(SPARSE_LEVELS), 0u, is_active)], 1);
    tiles[level.first_tile + number].is_active = i32(is_active);
    tiles[level.first_tile + select(level.tile_count - 1 - rank, rank, is_active)].listed = number;
}
