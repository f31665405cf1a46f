// Starts a step: finds where what arrives in each cell comes from, and what is to be carried there.

var<storage, read_write> velocity: array<vec2f>;

// Projecting loses the energy of whatever turned. Applying the last pressure again before advecting keeps it
// (Zehnder et al. 2018). All of it would ring for ever.
const REFLECTION = 0.85;

fn component_at(place: vec2f, axis: i32) -> f32 {
    let from_faces = place - 0.5 * vec2f(f32(axis), f32(1 - axis));
    let low = vec2i(floor(from_faces));
    let share = from_faces - floor(from_faces);
    let first = min(low, last_cell(axis));
    let second = min(low + 1, last_cell(axis));
    let below = vec2f(velocity[face_index(first)][axis], velocity[face_index(vec2i(second.x, first.y))][axis]);
    let above = vec2f(velocity[face_index(vec2i(first.x, second.y))][axis], velocity[face_index(second)][axis]);
    let row = mix(below, above, share.y);
    return mix(row.x, row.y, share.x);
}

fn middle_velocity(cell: vec2i) -> vec2f {
    let inside = clamp(cell, vec2i(), stirring.size - 1);
    let far = vec2f(velocity[face_index(inside + vec2i(1, 0))].x, velocity[face_index(inside + vec2i(0, 1))].y);
    return 0.5 * (velocity[face_index(inside)] + far);
}

@compute @workgroup_size(16, 8)
fn trace(@builtin(global_invocation_id) at: vec3u) {
    let cell = vec2i(at.xy);
    if all(cell == vec2i()) {
        clock++;
    }
    if all(cell <= stirring.size) {
        let index = face_index(cell);
        carried[index] = velocity[index] + REFLECTION * (velocity[index] - moved[index]);
    }
    if all(cell < stirring.size) {
        let half_way = vec2f(cell) + 0.5 - 0.5 * middle_velocity(cell);
        let across = middle_velocity(cell + vec2i(1, 0)).y - middle_velocity(cell - vec2i(1, 0)).y;
        let up = middle_velocity(cell + vec2i(0, 1)).x - middle_velocity(cell - vec2i(0, 1)).x;
        var whole_pressure = 0.0;
        if stirring.is_water == 1u {
            var block = pressure_of(cell >> vec2u(1u));
            whole_pressure = (1.0 + REFLECTION) * block[corner_of(cell)];
        }
        traces[cell_index(cell)] = vec4f(component_at(half_way, 0), component_at(half_way, 1), 0.5 * (across - up), whole_pressure);
    }
}

@compute @workgroup_size(16, 8)
fn settle(@builtin(global_invocation_id) at: vec3u) {
    let cell = vec2i(at.xy);
    if all(cell == vec2i()) {
        clock = 0;
    }
    if all(cell <= stirring.size) {
        velocity[face_index(cell)] = stirring.wind * open_faces(cell);
        moved[face_index(cell)] = stirring.wind * open_faces(cell);
    }
    // Of the two levels that `pressure_of` reads.
    for (var level = 0; level < 2; level++) {
        if is_within(cell, pyramid.levels[level].blocks) {
            pressure[block_index(pyramid.levels[level], cell)] = vec4f();
        }
    }
}
