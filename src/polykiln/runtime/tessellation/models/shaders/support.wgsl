// An irregular face's row. Its weights are by the ring's points, then by its supports.
struct Stencils {
    ring: u32,
    ring_size: u32,
    weights: u32,
    support_count: u32,
    first_support: u32,
}

fn stencils_at(row: u32) -> Stencils {
    return Stencils(patterns[row], patterns[row + 1u], patterns[row + 2u], patterns[row + 3u], patterns[row + 4u]);
}
