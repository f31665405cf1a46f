"""The patterns that tiles are diced with, as words for shaders/palette.wgsl."""

import functools
import itertools

import numpy as np

from polykiln.core.arrays import Array
from polykiln.geometry.patterns import Pattern, bisected_pattern, even_pattern, stitched_pattern

# A level of N means 2 ** N segments along an edge. This is the finest patterns'.
PATTERN_LEVEL = 4
PATTERN_SEGMENTS = 2**PATTERN_LEVEL
# How many levels coarser than its inside a pattern's edge may be, without folding.
EDGE_SPREAD = 1
# The numbers of the last two patterns, which the ground takes.
BISECTED_TRIANGLE = PATTERN_SEGMENTS + (PATTERN_LEVEL + 1) * (EDGE_SPREAD + 1) ** 3
BISECTED_SQUARE = BISECTED_TRIANGLE + 1


@functools.cache
def palette() -> list[Pattern]:
    """The even ones by their segments, the stitched by their level and how much coarser each edge is, and the rest."""
    even = [even_pattern(segments) for segments in range(1, PATTERN_SEGMENTS + 1)]
    stitched = [
        stitched_pattern(2**level, (2 ** max(level - first, 0), 2 ** max(level - second, 0), 2 ** max(level - last, 0)))
        for level in range(PATTERN_LEVEL + 1)
        for first, second, last in itertools.product(range(EDGE_SPREAD + 1), repeat=3)
    ]
    return even + stitched + [bisected_pattern(PATTERN_SEGMENTS, is_square=each) for each in (False, True)]


@functools.cache
def palette_words() -> Array:
    """Each pattern's start, segments, and counts of points and triangles. Then each one's points and triangles."""
    patterns = palette()
    bodies = [np.r_[each.points @ [1, 1 << 16], each.triangles @ [1, 1 << 10, 1 << 20]] for each in patterns]
    starts = np.cumsum([4 * len(patterns), *map(len, bodies[:-1])])
    counts = [(each.segments, len(each.points), len(each.triangles)) for each in patterns]
    return np.concatenate([np.column_stack([starts, counts]).reshape(-1), *bodies]).astype(np.uint32)
