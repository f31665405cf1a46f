"""A rectangle of one level's samples, and the level above it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.terrain import Grid, Raster, Window


class Plane(NamedTuple):
    level: int
    row: int  # of its first sample, in that level
    column: int
    heights: Array
    slopes: Array  # (2, rows, columns)
    holes: Array  # float32: the share of each cell that is left out
    masks: Array  # (count, rows, columns)

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        return self.heights, self.slopes, self.holes, self.masks

    def cut(self, window: Window) -> "Plane":
        """What lies beyond this plane repeats its nearest sample."""
        within = window._replace(row=window.row - self.row, column=window.column - self.column)
        return Plane(self.level, window.row, window.column, *(clamped(array, within) for array in self.arrays))

    def halved(self) -> "Plane":
        """It must start at an even sample. Unless the map ends there, the outermost samples lack neighbours."""
        rows, columns = self.heights.shape
        padded = self.cut(Window(self.row - 1, self.column - 1, rows // 2 * 2 + 3, columns // 2 * 2 + 3))
        holes = padded.holes[1::2] + padded.holes[2::2]
        return Plane(
            self.level + 1,
            self.row // 2,
            self.column // 2,
            np.ascontiguousarray(padded.heights[1::2, 1::2]),
            _tent_sums(padded.slopes) / 16,
            (holes[:, 1::2] + holes[:, 2::2]) / 4,
            ((_tent_sums(padded.masks.astype(np.uint16)) + 8) >> 4).astype(np.uint8),
        )


def read_plane(grid: Grid, window: Window, heights: Raster, holes: Raster | None, masks: Sequence[Raster]) -> Plane:
    """Of level 0. Its slopes are central differences, and one-sided at its ends."""
    values = np.ascontiguousarray(heights.read(window), np.float32)
    slopes = np.stack([np.gradient(values, axis=1 - axis) / np.float32(grid.cell_size[axis]) for axis in range(2)])
    shares = np.zeros(values.shape, np.float32)
    if holes is not None:
        shares[:] = holes.read(window) != 0
        # No cell follows the last sample.
        shares[-1] = shares[-2]
        shares[:, -1] = shares[:, -2]
    painted = np.array([mask.read(window) for mask in masks], np.uint8).reshape(len(masks), *values.shape)
    return Plane(0, window.row, window.column, values, slopes, shares, painted)


def clamped(values: Array, window: Window) -> Array:
    """A window of the last two axes, in which what lies outside repeats the nearest. It may be a view."""
    rows, columns = values.shape[-2:]
    top, left = min(max(window.row, 0), rows - 1), min(max(window.column, 0), columns - 1)
    bottom, right = window.row + window.rows, window.column + window.columns
    inside = values[..., top : max(bottom, top + 1), left : max(right, left + 1)]
    if inside.shape[-2:] == (window.rows, window.columns):
        return inside
    before = max(top - window.row, 0), max(left - window.column, 0)
    after = window.rows - before[0] - inside.shape[-2], window.columns - before[1] - inside.shape[-1]
    return np.pad(inside, [(0, 0)] * (values.ndim - 2) + list(zip(before, after, strict=True)), mode="edge")


def _tent_sums(padded: Array) -> Array:
    """Around every second sample, with weights that add up to 16."""
    rows = padded[:, :-2:2] + padded[:, 2::2] + 2 * padded[:, 1::2]
    return np.asarray(rows[:, :, :-2:2] + rows[:, :, 2::2] + 2 * rows[:, :, 1::2])
