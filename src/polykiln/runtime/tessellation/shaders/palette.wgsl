// The patterns of palette.py. geometry/patterns.py explains their coordinates.

// The palette, then tables of the sources' own.
var<storage, read> patterns: array<u32>;

struct Pattern {
    start: u32,
    segments: u32,
    point_count: u32,
    triangle_count: u32,
}

fn pattern_of(number: u32) -> Pattern {
    return Pattern(patterns[4u * number], patterns[4u * number + 1u], patterns[4u * number + 2u], patterns[4u * number + 3u]);
}

fn even_number(segments: u32) -> u32 {
    return segments - 1u;
}

// Each edge is so many levels coarser than the inside.
fn stitched_number(level: u32, coarser: vec3u) -> u32 {
    const CHOICES = EDGE_SPREAD + 1u;
    return PATTERN_SEGMENTS + ((level * CHOICES + coarser.x) * CHOICES + coarser.y) * CHOICES + coarser.z;
}

// In segments.
fn pattern_point(pattern: Pattern, number: u32) -> vec2u {
    let word = patterns[pattern.start + number];
    return vec2u(word & 0xffffu, word >> 16u);
}

fn triangle_address(pattern: Pattern, number: u32) -> u32 {
    return pattern.start + pattern.point_count + number;
}

// The numbers of its points.
fn triangle_at(address: u32) -> vec3u {
    return (vec3u(patterns[address]) >> vec3u(0u, 10u, 20u)) & vec3u(1023u);
}
