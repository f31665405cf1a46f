// The two ends of a projection: the divergence of `moved`, and `moved` less the gradient of the pressure.
// A cell holds the velocities through its left and lower faces, and an extra row and column hold the last ones.

var<storage, read> moved: array<vec2f>;
var<storage, read_write> velocity: array<vec2f>;
var<storage, read_write> divergence: array<vec4f>;

fn face_index(cell: vec2i) -> i32 {
    return cell.y * (2 * pyramid.levels[0].blocks.x + 1) + cell.x;
}

fn outflow(cell: vec2i) -> f32 {
    let own = moved[face_index(cell)];
    let faces = vec4f(own.x, moved[face_index(cell + vec2i(1, 0))].x, own.y, moved[face_index(cell + vec2i(0, 1))].y);
    let through = faces * openings_at(pyramid.levels[0], cell);
    return (through.y - through.x) + (through.w - through.z);
}

@compute @workgroup_size(16, 8)
fn diverge(@builtin(global_invocation_id) at: vec3u) {
    let level = pyramid.levels[0];
    if is_within(vec2i(at.xy), level.blocks) {
        let first = 2 * vec2i(at.xy);
        divergence[block_index(level, vec2i(at.xy))] = vec4f(
            outflow(first), outflow(first + vec2i(1, 0)), outflow(first + vec2i(0, 1)), outflow(first + 1),
        );
    }
}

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
