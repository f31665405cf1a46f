"""How far the samples under a triangle are from it. A point is x and z in cells, then a height."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D
from polykiln.core.kernels import inline

Point = tuple[float, float, float]
Outline = tuple[float, float, float, float, float, float, float, float]

# Far less than any sample's distance from an edge that misses it.
_ON_EDGE = 1e-7
# In metres. It covers the rounding of float64, here and in whoever checks the mesh.
_NOISE = 1e-9
# A large triangle is first tried at about this many samples, which settles most of those that fail.
_GLANCE_SAMPLES = 32


class Field(NamedTuple):
    heights: F32_2D
    bound: float
    # In cells: how far float32 may move a vertex along each axis. On a slope that is an error in height too.
    slip_x: float
    slip_z: float


@inline
def doubled_area(a: Point, b: Point, c: Point) -> float:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


@inline
def gradient(a: Point, b: Point, c: Point) -> tuple[float, float]:
    scale, to_b, to_c = 1.0 / doubled_area(a, b, c), b[2] - a[2], c[2] - a[2]
    return (to_b * (c[1] - a[1]) - to_c * (b[1] - a[1])) * scale, (to_c * (b[0] - a[0]) - to_b * (c[0] - a[0])) * scale


@inline
def outline_of(a: Point, b: Point, c: Point) -> Outline:
    if b[1] < a[1]:
        a, b = b, a
    if c[1] < b[1]:
        b, c = c, b
    if b[1] < a[1]:
        a, b = b, a
    upper = (b[0] - a[0]) / (b[1] - a[1]) if b[1] > a[1] else 0.0
    lower = (c[0] - b[0]) / (c[1] - b[1]) if c[1] > b[1] else 0.0
    return a[1], b[1], c[1], a[0], b[0], (c[0] - a[0]) / (c[1] - a[1]), upper, lower


@inline
def columns_in(outline: Outline, row: int) -> tuple[int, int]:
    """The first and the last, edges included. Adding one lets truncation round down."""
    top, middle, _, top_x, middle_x, whole, upper, lower = outline
    one, other = top_x + (row - top) * whole, middle_x + (row - middle) * (upper if row < middle else lower)
    return int(min(one, other) + (1.0 - _ON_EDGE)), int(max(one, other) + (1.0 + _ON_EDGE)) - 1


@inline
def allowance(field: Field, along_x: float, along_z: float) -> float:
    return max(field.bound - abs(along_x) * field.slip_x - abs(along_z) * field.slip_z - _NOISE, _NOISE)


@inline
def glance_stride(area: float) -> int:
    return 1 if area < 8 * _GLANCE_SAMPLES else int(math.sqrt(area / (2 * _GLANCE_SAMPLES)))


@inline
def worst_sample(field: Field, a: Point, b: Point, c: Point) -> tuple[int, int]:
    """The column and row of one that is too far, and about the furthest, or -1. Borders are passed over."""
    heights, outline = field.heights, outline_of(a, b, c)
    along_x, along_z = gradient(a, b, c)
    worst, worst_column, worst_row = allowance(field, along_x, along_z), -1, -1
    stride = glance_stride(doubled_area(a, b, c))
    while True:
        row = max(int(outline[0]), 1) + stride // 2
        while row <= min(int(outline[2]), heights.shape[0] - 2):
            column, last = columns_in(outline, row)
            column, last = max(column, 1), min(last, heights.shape[1] - 2)
            start = a[2] + (row - a[1]) * along_z - a[0] * along_x
            while column <= last:
                error = abs(heights[np.uint32(row), np.uint32(column)] - (start + column * along_x))
                is_worse = error > worst
                worst_column = column if is_worse else worst_column
                worst_row = row if is_worse else worst_row
                worst = max(worst, error)
                column += stride
            row += stride
        # On a vast cliff, rounding alone can put a corner past a bound of zero.
        for corner in (a, b, c):
            worst_column = -1 if (corner[0] == worst_column) & (corner[1] == worst_row) else worst_column
        if worst_column >= 0 or stride == 1:
            return worst_column, worst_row
        stride = 1


@inline
def fits(field: Field, a: Point, b: Point, c: Point) -> bool:
    outline = outline_of(a, b, c)
    along_x, along_z = gradient(a, b, c)
    allowed = allowance(field, along_x, along_z)
    stride = glance_stride(doubled_area(a, b, c))
    while True:
        row = int(outline[0]) + stride // 2
        while row <= outline[2]:
            column, last = columns_in(outline, row)
            start = a[2] + (row - a[1]) * along_z - a[0] * along_x
            while column <= last:
                if abs(field.heights[np.uint32(row), np.uint32(column)] - (start + column * along_x)) > allowed:
                    return False
                column += stride
            row += stride
        if stride == 1:
            return True
        stride = 1


class Leeway(NamedTuple):
    """How far a vertex may be lifted, and the sums that say which lift fits best by least squares."""

    least: float
    most: float
    pull: float
    weight: float


@inline
def narrowed(field: Field, apex: Point, b: Point, c: Point, stride: int, leeway: Leeway) -> Leeway:
    """What is left of the apex's leeway once this triangle's samples have had their say. It may be empty."""
    least, most, pull, weight = leeway
    outline = outline_of(apex, b, c)
    along_x, along_z = gradient(apex, b, c)
    share_x, share_z = gradient((apex[0], apex[1], 1.0), (b[0], b[1], 0.0), (c[0], c[1], 0.0))
    allowed = allowance(field, abs(along_x) + field.bound * abs(share_x), abs(along_z) + field.bound * abs(share_z))
    row = int(outline[0]) + stride // 2
    while row <= outline[2] and least <= most:
        column, last = columns_in(outline, row)
        start = apex[2] + (row - apex[1]) * along_z - apex[0] * along_x
        # Never quite zero, so that a sample on the far edge that is too far empties the leeway.
        first_share = 1.0 + 1e-12 + (row - apex[1]) * share_z - apex[0] * share_x
        while column <= last:
            above = field.heights[np.uint32(row), np.uint32(column)] - (start + column * along_x)
            share = first_share + column * share_x
            inverse = 1.0 / share
            least, most = max(least, (above - allowed) * inverse), min(most, (above + allowed) * inverse)
            pull, weight = pull + share * above, weight + share * share
            column += stride
        row += stride
    return Leeway(least, most, pull, weight)
