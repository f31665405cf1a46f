// The way up: each level starts from the correction of the one above it, relaxes it, and adds it to its pressure.

var<storage, read_write> corrections: array<vec4f>;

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
fn climb(number: i32, local: vec2i) {
    let origin = tile_numbered(pyramid.levels[pyramid.level], number) * TILE - HALO;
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
fn solve_coarse(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) thread: vec3u) {
    climb(i32(group.x), vec2i(thread.xy));
}
