// Relaxes one level's active tiles.

var<storage, read> tally: array<i32>;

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
