"""The patterns that tiles are diced with, as words for shaders/tiles.wgsl."""

import functools
import itertools

import numpy as np

from polykiln.core.arrays import Array
from polykiln.geometry.patterns import Pattern, even_pattern, stitched_pattern
from polykiln.runtime.tessellation.layouts import EDGE_SPREAD, PATTERN_LEVEL


def palette_patterns() -> list[Pattern]:
    """The even ones by their segments. Then the stitched ones by their level, and how much coarser each edge is."""
    even = [even_pattern(segments) for segments in range(1, 2**PATTERN_LEVEL + 1)]
    return even + [
        stitched_pattern(2**level, (2 ** max(level - first, 0), 2 ** max(level - second, 0), 2 ** max(level - last, 0)))
        for level in range(PATTERN_LEVEL + 1)
        for first, second, last in itertools.product(range(EDGE_SPREAD + 1), repeat=3)
    ]


@functools.cache
def palette_words() -> Array:
    """Each pattern's start, segments, and counts of points and triangles. Then each one's points and triangles."""
    patterns = palette_patterns()
    bodies = [np.r_[each.points @ [1, 1 << 16], each.triangles @ [1, 1 << 8, 1 << 16]] for each in patterns]
    starts = np.cumsum([4 * len(patterns), *map(len, bodies[:-1])])
    counts = [(each.segments, len(each.points), len(each.triangles)) for each in patterns]
    return np.concatenate([np.column_stack([starts, counts]).reshape(-1), *bodies]).astype(np.uint32)
