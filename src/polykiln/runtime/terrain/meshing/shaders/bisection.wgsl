// A split diamond's four triangles, which have their right angles at its middle. Neighbours share whole edges.

// Its box is not taken as the least and the greatest of its three corners, which NVIDIA's compiler gets wrong on Hopper.
fn leaf_of(split: Split, number: u32, progress: f32) -> Leaf {
    var leg = side_of(number);
    var next = child_square(split, number);
    var low = (corner_of(number) - 1) / 2;
    var high = low + 1;
    if is_square(split.generation) {
        let side = side_of((number + 1u) % 4u);
        leg = corner_of(number);
        next = edge_of(split, (number + 1u) % 4u);
        low = vec2i(side > vec2i()) - 1;
        high = vec2i(side >= vec2i());
    }
    let bits = vec2u(half_bits(split.generation));
    let tile = Patch(split.at << bits, (leg << bits) / SEGMENTS, vec4f(progress), progress, 0u);
    return Leaf(tile, next, split.at + low, split.at + high);
}
