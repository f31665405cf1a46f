// A split square's four quarters. A side that faces a square which is not split has half as many segments.

fn leaf_of(split: Split, number: u32, progress: f32) -> Leaf {
    let corner = corner_of(number);
    let bits = vec2u(half_bits(split.generation));
    let low = split.at + min(corner, vec2i());
    var outer = vec2f(progress);
    for (var axis = 0u; axis < 2u; axis++) {
        let neighbour = Split(split.at + 2 * corner * side_of(axis), split.generation);
        if is_on_map(neighbour) {
            outer[axis] = min(progress, progress_of(neighbour));
        }
    }
    let seams = select(vec4f(progress), outer.xxyy, corner.xxyy == vec4i(-1, 1, -1, 1));
    let tile = Patch(low << bits, (vec2i(1, 0) << bits) / SEGMENTS, seams, progress, 0u);
    return Leaf(tile, child_square(split, number), low, low + 1);
}
