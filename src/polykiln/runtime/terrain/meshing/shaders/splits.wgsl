// The splits that the ground may have, and which of them each depends on. A split is named by the vertex that it adds,
// so its relatives are found by arithmetic.
//
// Longest-edge bisection splits a square's diagonal, then its sides, then its quarters' diagonals. Each split cuts a
// diamond: the two triangles on that edge. A quadtree takes two such generations at once, and names only the squares.

var<uniform> frame: Frame;
var<uniform> meshing: Meshing;
var<storage, read> indices: array<u32>;

fn is_square(generation: u32) -> bool {
    return generation % 2u == 0u;
}

// `at` counts in steps of 2 to this power.
fn half_bits(generation: u32) -> u32 {
    return GROUND_ROOT_BITS - 1u - generation / 2u;
}

fn quarter_turn(offset: vec2i) -> vec2i {
    return vec2i(-offset.y, offset.x);
}

// Whether a box covers any of the map.
fn meets_map(low: vec2i, high: vec2i, generation: u32) -> bool {
    return all(high > vec2i()) && all(low <= (ground.end - 1) >> vec2u(half_bits(generation)));
}

fn is_on_map(split: Split) -> bool {
    return meets_map(split.at - 1, split.at + 1, split.generation);
}

fn square_at(depth: u32, node: vec2i) -> Split {
    return Split(2 * node + 1, 2u * depth);
}

// Numbered in turn from +X.
fn side_of(number: u32) -> vec2i {
    return select(vec2i(1, 0), vec2i(0, 1), number % 2u == 1u) * select(1, -1, number >= 2u);
}

fn corner_of(number: u32) -> vec2i {
    return side_of(number) + quarter_turn(side_of(number));
}

// Of a square, or of an edge the four that meet in its middle.
fn child_square(split: Split, number: u32) -> Split {
    return Split(2 * split.at + corner_of(number), (split.generation | 1u) + 1u);
}

fn edge_of(square: Split, number: u32) -> Split {
    return Split(square.at + side_of(number), square.generation + 1u);
}

// All that depends on a split lies in an octagon round it: so far along an axis, and so far along both together.
fn octagon_of(generation: u32) -> vec2i {
    return select(vec2i(2, 3), vec2i(3, 4), is_square(generation));
}

// The splits of an earlier generation that one depends on are those whose octagons hold its own.
struct Ancestors {
    first: vec2i,
    last: vec2i,
    reach: vec2i,
    shift: vec2u,
}

fn ancestors_of(split: Split, generation: u32) -> Ancestors {
    let shift = vec2u(split.generation / 2u - generation / 2u);
    let reach = (octagon_of(generation) << shift) - octagon_of(split.generation);
    return Ancestors(-((reach.x - split.at) >> shift), (split.at + reach.x) >> shift, reach, shift);
}

// `other` lies between their first and their last.
fn is_among(ancestors: Ancestors, split: Split, other: Split) -> bool {
    let offset = abs((other.at << ancestors.shift) - split.at);
    let odd = other.at & vec2i(1);
    return odd.x + odd.y == select(1, 2, is_square(other.generation)) && offset.x + offset.y <= ancestors.reach.y;
}
