// A cell holds the velocities through its left and lower faces, in cells a step. An extra row and column hold the last.

var<uniform> stirring: Stirring;
var<storage, read_write> moved: array<vec2f>;
var<storage, read_write> carried: array<vec2f>;
// At each cell's middle: how far what arrives there has come, the curl, and the pressure.
var<storage, read_write> traces: array<vec4f>;
// The steps so far.
var<storage, read_write> clock: i32;

fn face_index(cell: vec2i) -> i32 {
    let inside = clamp(cell, vec2i(), stirring.size);
    return inside.y * (stirring.size.x + 1) + inside.x;
}

fn cell_index(cell: vec2i) -> i32 {
    let inside = clamp(cell, vec2i(), stirring.size - 1);
    return inside.y * stirring.size.x + inside.x;
}

// The last that holds a face across X, or across Y.
fn last_cell(axis: i32) -> vec2i {
    return stirring.size - vec2i(axis, 1 - axis);
}

fn open_faces(cell: vec2i) -> vec2f {
    let open = openings_at(pyramid.levels[0], cell);
    return select(open.xz, open.yw, cell == stirring.size);
}
