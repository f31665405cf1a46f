// The way up: each level starts from the correction of the one above it, relaxes it, and adds it to its pressure.

var<storage, read_write> corrections: array<vec4f>;
var<storage, read> tally: array<i32>;

const HALO = (WINDOW - TILE) / 2;
// A fine level only damps what a coarser one cannot see. The coarse ones cost little, so they do more, and the
// coarsest is solved outright. Each overshoot suits its count of sweeps.
const SWEEPS = 4;
const OVERSHOOT = 1.25;
const COARSE_SWEEPS = 6;
const COARSE_OVERSHOOT = 1.35;
const COARSEST_SWEEPS = 24;
const COARSEST_OVERSHOOT = 1.68;

// Of the window with the same middle, so many levels up. The coarsest lies whole in its own.
fn origin_above(origin: vec2i, rise: i32) -> vec2i {
    let centred = ((origin + WINDOW / 2) >> vec2u(u32(rise))) - WINDOW / 2;
    return select(centred, vec2i(-WINDOW / 4), rise > 0 && pyramid.level + rise == pyramid.coarsest);
}

fn keep(block: vec2i, local: vec2i, correction: vec4f) {
    let level = pyramid.levels[pyramid.level];
    if is_within(local - HALO, vec2i(TILE)) && is_within(block, level.blocks) {
        let index = block_index(level, block);
        if pyramid.level > 0 {
            corrections[index] = correction;
        }
        if pyramid.is_first == 1u {
            pressure[index] = correction;
        } else {
            pressure[index] += correction;
        }
    }
}

// Each group climbs from the coarsest level by itself. Repeating its neighbours' work is quicker than waiting for it.
@compute @workgroup_size(WINDOW, WINDOW)
fn solve_coarse(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) thread: vec3u) {
    let local = vec2i(thread.xy);
    let origin = tile_numbered(pyramid.levels[pyramid.level], i32(group.x)) * TILE - HALO;
    var correction = vec4f();
    for (var level = pyramid.coarsest; level >= pyramid.level; level--) {
        let rise = level - pyramid.level;
        let block = origin_above(origin, rise) + local;
        let is_coarsest = level == pyramid.coarsest;
        if !is_coarsest {
            correction = from_window(level, block, origin_above(origin, rise + 1));
        }
        let sweeps = select(COARSE_SWEEPS, COARSEST_SWEEPS, is_coarsest);
        correction = relaxed(pyramid.levels[level], block, local, correction, sweeps, select(COARSE_OVERSHOOT, COARSEST_OVERSHOOT, is_coarsest));
    }
    keep(origin + local, local, correction);
}

@compute @workgroup_size(WINDOW, WINDOW)
fn refine(@builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_id) thread: vec3u) {
    let local = vec2i(thread.xy);
    let level = pyramid.levels[pyramid.level];
    let coarse = pyramid.levels[pyramid.level + 1];
    var rank = i32(group.x);
    let is_sparse = pyramid.level < SPARSE_LEVELS;
    let count = select(level.tile_count, tally[ACTIVE_COUNTS + pyramid.level], is_sparse);
    for (; rank < count; rank += i32(groups.x)) {
        var number = rank;
        if is_sparse {
            number = tiles[level.first_tile + rank].listed;
        }
        let origin = tile_numbered(level, number) * TILE - HALO;
        let above = (origin >> vec2u(1u)) - 1;
        let needed = clamp(above + min(local, vec2i(WINDOW / 2 + 1)), vec2i(), coarse.blocks - 1);
        show_in_window(local.y * WINDOW + local.x, corrections[block_index(coarse, needed)]);
        let start = from_window(pyramid.level, origin + local, above);
        keep(origin + local, local, relaxed(level, origin + local, local, start, SWEEPS, OVERSHOOT));
    }
    // The finest level's far field is never stored: `pressure_of` finds it.
    if pyramid.is_last == 1u && pyramid.level > 0 && all(local < vec2i(TILE)) {
        for (; rank < level.tile_count; rank += i32(groups.x)) {
            let block = tile_numbered(level, tiles[level.first_tile + rank].listed) * TILE + local;
            if is_within(block, level.blocks) {
                pressure[block_index(level, block)] = far_field(coarse, block);
            }
        }
    }
}
