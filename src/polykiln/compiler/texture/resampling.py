"""Images at other sizes: averaged by area where they shrink, and interpolated where they grow."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polykiln.compiler.texture.depth import as_floats, in_strips
from polykiln.core.arrays import Array


class Picture(NamedTuple):
    """An image of floats whose rows are computed when they are read."""

    shape: tuple[int, ...]  # height, width, channels
    read: Callable[[slice], Array]

    @staticmethod
    def of(pixels: Array) -> "Picture":
        return Picture(pixels.shape, lambda rows: as_floats(pixels[rows]))

    def mapped(self, change: Callable[[Array], Array], channels: int | None = None) -> "Picture":
        return Picture((*self.shape[:2], channels or self.shape[2]), lambda rows: change(self.read(rows)))

    def stored(self, depth: type[np.generic]) -> Array:
        return in_strips(self.read, self.shape, np.dtype(depth))


def resampled(picture: Picture, height: int, width: int) -> Picture:
    if picture.shape[:2] == (height, width):
        return picture
    row_taps, column_taps = _taps(picture.shape[0], height), _taps(picture.shape[1], width)

    def read(rows: slice) -> Array:
        indices, weights = (each[rows] for each in row_taps)
        first = int(indices.min())
        values = _blended(picture.read(slice(first, int(indices.max()) + 1)), indices - first, weights, axis=0)
        return _blended(values, *column_taps, axis=1)

    return Picture((height, width, picture.shape[2]), read)


def _taps(old: int, new: int) -> tuple[Array, Array]:
    """For each new texel, the old ones under a box that is as wide as the wider of the two, and their shares of it."""
    centers, side = (np.arange(new)[:, None] + 0.5) * old / new, max(old / new, 1.0)
    count = old // new if old % new == 0 else math.ceil(side) + 1
    indices = np.floor(centers - side / 2 + 1e-9).astype(np.intp) + np.arange(count)
    overlaps = np.minimum(indices + 1, centers + side / 2) - np.maximum(indices, centers - side / 2)
    return indices.clip(0, old - 1), (overlaps.clip(0) / side).astype(np.float32)


def _blended(values: Array, indices: Array, weights: Array, axis: int) -> Array:
    spread = (-1, *(1,) * (2 - axis))
    total: Array = values.take(indices[:, 0], axis) * weights[:, 0].reshape(spread)
    for tap in range(1, indices.shape[1]):
        total += values.take(indices[:, tap], axis) * weights[:, tap].reshape(spread)
    return total
