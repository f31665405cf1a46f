// How badly a split is needed. It changes smoothly as the camera moves and turns, and so does the mesh.

// By so much, a split is more urgent than any of the next generation that depends on it. That is also what its new
// vertices take to reach their places, so they are there before the next begin.
const LEAD = u32(OCTAVE) / 4u;
const MOST_OCTAVES = 14.0;
const RIM_URGENCY = 16u * OCTAVE;
const ROOT_URGENCY = 31u * OCTAVE;
// With the middles of its cells added, a lattice has this share of its spacing, and about as much of its error.
const CENTRED_SHARE = 0.7071;

// What a split forces on those so many generations before it. The lead grows from nothing during its head start.
fn led(urgency: u32, generations: u32) -> u32 {
    var raised = urgency;
    for (var left = generations; left > 0u; left--) {
        raised += min(raised / (HEAD_START / LEAD), LEAD);
    }
    return raised;
}

// Relative to the camera.
struct Box {
    middle: vec3f,
    half: vec3f,
}

fn box_of(low: vec2i, high: vec2i, node: GroundNode) -> Box {
    let first = ground_position(max(low, vec2i()), node.low);
    let last = ground_position(min(high, ground.end), node.high);
    return Box((first + last) / 2.0, (last - first) / 2.0);
}

fn distance_to(box: Box) -> f32 {
    return length(max(abs(box.middle) - box.half, vec3f()));
}

// Negative where some of it is behind that plane, which passes through the camera.
fn beyond(box: Box, normal: vec3f) -> f32 {
    return dot(normal, box.middle) - dot(abs(normal), box.half);
}

fn distance_aside(box: Box) -> f32 {
    var most = 0.0;
    for (var number = 0u; number < 5u; number++) {
        most = max(most, beyond(box, meshing.planes[number].xyz));
    }
    return most;
}

// Of a square, or of the two beside an edge.
fn node_under(split: Split) -> GroundNode {
    let last = (ground.end - 1) >> vec2u(half_bits(split.generation) + 1u);
    var whole = GroundNode(3e38, -3e38, 0.0);
    for (var side = 0; side <= i32(split.generation % 2u); side++) {
        let node = ground_node(split.generation / 2u, vec2u(clamp((split.at - side) >> vec2u(1u), vec2i(), last)));
        whole = GroundNode(min(whole.low, node.low), max(whole.high, node.high), max(whole.error, node.error));
    }
    return whole;
}

fn urgency_of(split: Split) -> u32 {
    let bits = half_bits(split.generation);
    let low = (split.at - 1) << vec2u(bits);
    let high = (split.at + 1) << vec2u(bits);
    let share = select(CENTRED_SHARE, 1.0, is_square(split.generation));
    let spacing = share * f32(2u << bits) / SEGMENTS * sqrt(ground.step_size.x) * sqrt(ground.step_size.y);
    let early = exp2(f32(HEAD_START) / OCTAVE);
    let farthest = early * spacing * meshing.fineness;
    if distance_to(box_of(low, high, GroundNode(ground.camera_height.x, ground.camera_height.x, 0.0))) >= farthest {
        return 0u;
    }
    let node = node_under(split);
    let box = box_of(low, high, node);
    let distance = distance_to(box);
    let error = share * node.error + relief_error(distance, spacing);
    let excess = min(early * error * meshing.sharpness, farthest) / max(distance + meshing.aside * distance_aside(box), 1e-6);
    return u32(OCTAVE * min(log2(max(excess, 1.0)), MOST_OCTAVES));
}
