"""Ways to dice a triangle, with a number of segments for each edge.

A triangle's corners A, B and C have an order, and point (i, j) is `A + (i * (B - A) + j * (C - B)) / segments`, for
j up to i. This is Freudenthal's lattice: rounding both numbers down to even takes every triangle onto one of the
lattice half as fine, or flattens it, and moves the points of an edge along it, towards its earlier corner. Neighbours
that order their corners alike therefore agree, and a finer pattern can grow out of a coarser one with no jump.
"""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array

EDGES = ((0, 1), (1, 2), (0, 2))


class Pattern(NamedTuple):
    segments: int
    points: Array  # (i, j)
    triangles: Array  # wound as A, B, C


def even_pattern(segments: int) -> Pattern:
    return _pattern_of(segments, _lattice_triangles(segments))


def stitched_pattern(segments: int, edge_segments: tuple[int, int, int]) -> Pattern:
    """Even inside, with as many segments along each of `EDGES`, or half as many.

    Where both edges at C have half, one triangle there has no area. It closes what would be a T-junction.
    """
    corners = _lattice_triangles(segments)
    i, j = corners[..., 0], corners[..., 1]
    for is_on_edge, count in zip((j == 0, i == segments, i == j), edge_segments, strict=True):
        corners[is_on_edge] -= corners[is_on_edge] % (segments // count)
    return _pattern_of(segments, corners[(corners != np.roll(corners, 1, axis=1)).any(axis=2).all(axis=1)])


def bisected_pattern(segments: int, *, is_square: bool) -> Pattern:
    """By longest-edge bisection, to a power of two. Its points count along the two legs from a right angle.

    The triangles follow a Sierpinski curve, and those of every coarser pattern are unions of them.
    """
    halves = [[(0, 0), (0, 1), (1, 0)]] if not is_square else [[(1, 0), (0, 0), (1, 1)], [(0, 1), (1, 1), (0, 0)]]
    corners = segments * np.array(halves)
    for generation in range(2 * (segments.bit_length() - 1)):
        apex, start, end = corners.swapaxes(0, 1)
        middle = (start + end) // 2
        children = np.stack([middle, apex, start], axis=1), np.stack([middle, end, apex], axis=1)
        corners = np.stack(children[:: -1 if generation % 2 else 1], axis=1).reshape(-1, 3, 2)
    return _pattern_of(segments, corners)


def _lattice_triangles(segments: int) -> Array:
    """Row by row, so that a vertex is soon used again."""
    numbers = np.arange(segments**2)
    rows = np.sqrt(numbers).astype(np.int64)
    columns, is_inverted = np.divmod(numbers - rows**2, 2)
    steps = np.array([[[0, 0], [1, 0], [1, 1]], [[0, 0], [1, 1], [0, 1]]])
    corners: Array = np.stack([rows, columns], axis=1)[:, None] + steps[is_inverted]
    return corners


def _pattern_of(segments: int, corners: Array) -> Pattern:
    points, numbers = np.unique(corners.reshape(-1, 2), axis=0, return_inverse=True)
    return Pattern(segments, points, numbers.reshape(-1, 3))
