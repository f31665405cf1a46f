// Tiles, and the pattern that each takes at each rate. This is all in integers, so that every pass agrees.

var<uniform> sight: Sight;
var<storage, read_write> tiles: array<Tile>;

const LAST_RATE = RATES - 1u;
// Until it is diced, a vertex's `record` holds its tile's number, and in so many lower bits its own in the pattern.
const POINT_BITS = 8u;

fn first_rate(tile: Tile) -> u32 {
    return tile.rates & 0xffffu;
}

fn rate_limit(tile: Tile) -> u32 {
    return tile.rates >> 16u;
}

fn pinned_segments(pin: u32, rate: u32) -> u32 {
    // 181 / 256 is half an octave.
    return select(max((pin * select(256u, 181u, (rate & 1u) == 1u)) >> (8u + rate / 2u), 1u), 1u, rate == LAST_RATE);
}

fn pattern_number(tile: Tile, pin: u32, rate: u32) -> u32 {
    if pin > 0u {
        return even_number(((pinned_segments(pin, rate) - 1u) >> tile.depth) + 1u);
    }
    var levels = vec4u();
    for (var level = 0u; level < PATTERN_LEVEL; level++) {
        levels += vec4u(((tile.needs >> vec4u(8u * level)) & vec4u(255u)) > vec4u(rate));
    }
    let level = max(max(levels.x, levels.y), max(levels.z, levels.w));
    return stitched_number(level, min(level - levels.xyz, vec3u(EDGE_SPREAD)));
}
