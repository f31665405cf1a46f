"""The two ways to cut the ground into patches, and how each dices a patch."""

import functools
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.terrain import BLOCK_CELLS
from polykiln.geometry.patterns import Pattern, bisected_pattern


class Way(NamedTuple):
    name: str
    stride: int  # in generations, from a split to its children
    growth: int  # the patches that a split adds, at most
    is_kept: bool  # whether a frame starts from the last one's splits

    @property
    def pattern(self) -> Pattern:
        return _pattern_of(self.stride)

    def point_words(self) -> Array:
        """Two for each: its place and its seam, and the ends of the edge that it is new on, or else itself twice."""
        segments, points, _ = self.pattern
        (i, j), offsets, numbers = points.T, points % 2, np.zeros((segments + 1, segments + 1), np.int64)
        numbers[i, j] = np.arange(len(points))
        # The middle of a cell lies on one of its diagonals, and is a generation older than the middles of its sides.
        is_middle = offsets.all(axis=1)
        offsets[is_middle & ((i + j) % 4 == 0), 1] = -1
        offsets[is_middle] *= self.stride - 1
        starts, ends = (numbers[tuple((points + sign * offsets).T)] for sign in (-1, 1))
        seams = np.select([i == 0, i == segments, j == 0, j == segments], [1, 2, 3, 4])
        return np.column_stack([i | j << 8 | seams << 16, starts | ends << 16]).astype(np.uint32)

    def triangle_words(self) -> Array:
        """Two for each: its points, and the sum of their places."""
        _, points, triangles = self.pattern
        words = triangles @ [1, 1 << 10, 1 << 20], points[triangles].sum(axis=1) @ [1, 1 << 8]
        return np.column_stack(words).astype(np.uint32)


WAYS = {way.name: way for way in (Way("quadtree", 2, 3, is_kept=False), Way("bisection", 1, 2, is_kept=True))}


@functools.cache
def _pattern_of(stride: int) -> Pattern:
    return bisected_pattern(BLOCK_CELLS, is_square=stride == 2)
