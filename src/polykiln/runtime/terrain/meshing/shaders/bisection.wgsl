// A split diamond's four triangles, which have their right angles at its middle. Neighbours share whole edges.

fn leaf_of(split: Split, number: u32, progress: f32) -> Leaf {
    var leg = side_of(number);
    var next = child_square(split, number);
    if is_square(split.generation) {
        leg = corner_of(number);
        next = edge_of(split, (number + 1u) % 4u);
    }
    let bits = vec2u(half_bits(split.generation));
    let other = quarter_turn(leg);
    let tile = Patch(split.at << bits, (leg << bits) / SEGMENTS, vec4f(progress), progress, 0u);
    return Leaf(tile, next, split.at + min(min(leg, other), vec2i()), split.at + max(max(leg, other), vec2i()));
}
