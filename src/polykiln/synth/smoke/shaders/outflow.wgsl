// The velocities that are to be projected, and their divergence.
// A cell holds those through its left and lower faces, and an extra row and column hold the last ones.

var<storage, read> moved: array<vec2f>;

fn face_index(cell: vec2i) -> i32 {
    return cell.y * (2 * pyramid.levels[0].blocks.x + 1) + cell.x;
}

fn outflow(cell: vec2i) -> f32 {
    let own = moved[face_index(cell)];
    let faces = vec4f(own.x, moved[face_index(cell + vec2i(1, 0))].x, own.y, moved[face_index(cell + vec2i(0, 1))].y);
    let through = faces * openings_at(pyramid.levels[0], cell);
    return (through.y - through.x) + (through.w - through.z);
}

fn divergence_of(block: vec2i) -> vec4f {
    let first = 2 * block;
    return vec4f(outflow(first), outflow(first + vec2i(1, 0)), outflow(first + vec2i(0, 1)), outflow(first + 1));
}
