// Finds the splits that are needed for their own sake. No thread waits for another, and none walks down a tree.

fn consider(split: Split) {
    if is_on_map(split) && split.generation / 2u <= meshing.deepest {
        let urgency = urgency_of(split);
        if urgency > 0u {
            raise(split, urgency, false);
        }
    }
}

// The root comes after the rims.
fn insist_on(number: u32) {
    if number == meshing.rim_count {
        raise(square_at(0u, vec2i()), ROOT_URGENCY, false);
    } else if number < meshing.rim_count {
        let row = ground_row(meshing.first_rim + 4u * number);
        let split = Split(bitcast<vec2i>(row.xy), row.z);
        let offset = abs(split.at - (ground.camera_point >> vec2u(half_bits(split.generation))));
        let has_key = all(offset < vec2i((1 << (KEY_BITS - 1u)) - 8));
        if ((ground.open_caves >> row.w) & 1u) == 1u && has_key && is_on_map(split) {
            raise(split, RIM_URGENCY, false);
        }
    }
}

// Triangles have a least size on screen, so at each depth only the squares round the camera can be split. `at.y` is
// the depth, and `at.z` picks the square or one of two of its edges.
@compute @workgroup_size(GROUP_SIZE)
fn search(@builtin(global_invocation_id) at: vec3u) {
    if at.y == 0u && at.z == 0u {
        insist_on(at.x);
    }
    let size = vec2u(2 * meshing.reach + 1);
    if at.x < size.x * size.y {
        let first = (ground.camera_point >> vec2u(GROUND_ROOT_BITS - at.y)) - meshing.reach;
        let square = square_at(at.y, first + vec2i(vec2u(at.x % size.x, at.x / size.x)));
        consider(Split(square.at - vec2i(vec2u(at.z) == vec2u(1u, 2u)), square.generation + u32(at.z > 0u)));
    }
}

// Looks only at the last frame's squares' edges and quarters. What is no longer needed is left out, and so merges.
@compute @workgroup_size(GROUP_SIZE)
fn follow(@builtin(global_invocation_id) at: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let stride = GROUP_SIZE * groups.x;
    for (var number = at.x; number <= meshing.rim_count; number += stride) {
        insist_on(number);
    }
    for (var number = at.x; number < 8u * atomicLoad(&counts[SPLITS]); number += stride) {
        let kept = listed_split(meshing.first_kept + number / 8u);
        if is_square(kept.generation) {
            var next = edge_of(kept, number % 4u);
            if number % 8u >= 4u {
                next = child_square(kept, number % 4u);
            }
            consider(next);
        }
    }
}
