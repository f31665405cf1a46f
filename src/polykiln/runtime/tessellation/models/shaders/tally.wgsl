// What the tiles would cost at each rate. It starts each frame at zero.

struct Tally {
    // By the number of splits.
    tiles: array<atomic<u32>, MOST_SPLITS + 1>,
    // By the number of splits, and the first rate that leaves the tile whole.
    splitting: array<array<atomic<u32>, RATES>, MOST_SPLITS + 1>,
    // For want of room for tiles.
    least_rate: atomic<u32>,
    // These two hold the change from the rate before, modulo 2 ** 32.
    vertices: array<atomic<u32>, RATES>,
    triangles: array<atomic<u32>, RATES>,
    // Handed out so far.
    next_vertex: atomic<u32>,
}

var<storage, read_write> tally: Tally;

fn tiles_before(split_count: u32) -> u32 {
    var count = 0u;
    for (var earlier = 0u; earlier < split_count; earlier++) {
        count += atomicLoad(&tally.tiles[earlier]);
    }
    return count;
}
