"""The channels of authored images, each of which wraps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, I64_2D, U16_1D, Array
from polykiln.core.kernels import inline, kernel

WHITE = 65_535


class Planes(NamedTuple):
    texels: U16_1D
    shapes: I64_2D  # of each: its first texel, its rows and its columns


def packed_planes(planes: Sequence[Array] = ()) -> Planes:
    """From arrays of uint16, top row first."""
    firsts = np.cumsum([0, *(plane.size for plane in planes)])
    shapes = [(first, *plane.shape) for first, plane in zip(firsts, planes, strict=False)]
    texels = np.concatenate([np.zeros(0, np.uint16), *(plane.ravel() for plane in planes)])
    return Planes(texels, np.array(shapes, np.int64).reshape(-1, 3))


@kernel
def fill_plane(planes: Planes, number: int, places: F64_2D, values: F64_1D) -> None:
    """Bilinear, at rows of u and v."""
    first, rows, columns = planes.shapes[number, 0], planes.shapes[number, 1], planes.shapes[number, 2]
    texels, us, vs = planes.texels[first:], places[0], places[1]
    for at in range(len(values)):
        left, right, across = _around(us[at], columns)
        top, bottom, down = _around(vs[at], rows)
        upper = texels[top * columns + left] * (1.0 - across) + texels[top * columns + right] * across
        lower = texels[bottom * columns + left] * (1.0 - across) + texels[bottom * columns + right] * across
        values[at] = (upper + (lower - upper) * down) / WHITE


@inline
def _around(place: float, count: int) -> tuple[int, int, float]:
    centered = (place - np.floor(place)) * count - 0.5
    before = int(np.floor(centered))
    return before if before >= 0 else count - 1, before + 1 if before + 1 < count else 0, centered - before
