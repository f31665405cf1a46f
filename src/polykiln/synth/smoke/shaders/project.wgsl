// The end of a projection: `moved` less the gradient of the pressure.

var<storage, read_write> velocity: array<vec2f>;

fn push(cell: vec2i, rise: vec2f) {
    let size = 2 * pyramid.levels[0].blocks;
    if all(cell <= size) {
        let open = openings_at(pyramid.levels[0], cell);
        let gradient = rise * (1.0 + vec2f(cell == vec2i()) + vec2f(cell == size));
        velocity[face_index(cell)] = (moved[face_index(cell)] - gradient) * select(open.xz, open.yw, cell == size);
    }
}

@compute @workgroup_size(16, 8)
fn subtract_gradient(@builtin(global_invocation_id) at: vec3u) {
    let block = vec2i(at.xy);
    let own = pressure_of(block);
    let left = pressure_of(block - vec2i(1, 0));
    let across = own - vec4f(left.y, own.x, left.w, own.z);
    let up = own - vec4f(pressure_of(block - vec2i(0, 1)).zw, own.xy);
    push(2 * block, vec2f(across.x, up.x));
    push(2 * block + vec2i(1, 0), vec2f(across.y, up.y));
    push(2 * block + vec2i(0, 1), vec2f(across.z, up.z));
    push(2 * block + 1, vec2f(across.w, up.w));
}
