// The divergence alone. What a solver's first pass takes beyond this is charged to its solve.

var<storage, read_write> divergence: array<vec4f>;

@compute @workgroup_size(16, 8)
fn diverge(@builtin(global_invocation_id) at: vec3u) {
    let level = pyramid.levels[0];
    if is_within(vec2i(at.xy), level.blocks) {
        divergence[block_index(level, vec2i(at.xy))] = divergence_of(vec2i(at.xy));
    }
}
