// What the cycles so far have left of the divergence, in the active tiles.

var<storage, read> divergence: array<vec4f>;
var<storage, read> tally: array<i32>;

fn residual_of(block: vec2i) -> vec4f {
    let stencil = stencil_of(pyramid.levels[0], block);
    let own = pressure_of(block);
    let left = pressure_of(block - vec2i(1, 0));
    let right = pressure_of(block + vec2i(1, 0));
    // Differences come first, since the pressure may be thousands of times its Laplacian.
    let across = stencil.left * (vec4f(left.y, own.x, left.w, own.z) - own) + stencil.right * (vec4f(own.y, right.x, own.w, right.z) - own);
    let up = stencil.below * (vec4f(pressure_of(block - vec2i(0, 1)).zw, own.xy) - own)
        + stencil.above * (vec4f(own.zw, pressure_of(block + vec2i(0, 1)).xy) - own);
    let to_border = round(255.0 * (stencil.own - stencil.left - stencil.right - stencil.below - stencil.above)) / 255.0;
    return divergence[block_index(pyramid.levels[0], block)] - (across + up - to_border * own);
}

@compute @workgroup_size(TILE, TILE)
fn find_remainder(
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) groups: vec3u,
    @builtin(local_invocation_id) local: vec3u,
    @builtin(local_invocation_index) index: u32,
) {
    let level = pyramid.levels[0];
    for (var rank = i32(group.x); rank < tally[ACTIVE_COUNTS]; rank += i32(groups.x)) {
        let block = tile_numbered(level, tiles[rank].listed) * TILE + vec2i(local.xy);
        var residual = vec4f();
        if is_within(block, level.blocks) {
            residual = residual_of(block);
            wanted[block_index(level, block)] = residual;
        }
        sums[index] = total(residual);
        workgroupBarrier();
        gather(block, i32(index));
        workgroupBarrier();
    }
}
