"""Evenly spaced points over part of a map, and what a raster holds there."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_2D, Array
from polykiln.core.kernels import kernel
from polykiln.core.parallel import ranges
from polykiln.core.terrain import Grid, Raster, Window

# Of the samples that are read at once.
_READ_SIDE = 1024


@dataclass(frozen=True, eq=False)
class Lattice:
    rows: Array  # of the map, and they need not be whole
    columns: Array
    steps: tuple[float, float]  # in cells, between its columns and between its rows

    @staticmethod
    def across(top: float, bottom: float, left: float, right: float, shape: tuple[int, int]) -> "Lattice":
        steps = (right - left) / (shape[1] - 1), (bottom - top) / (shape[0] - 1)
        return Lattice(np.linspace(top, bottom, shape[0]), np.linspace(left, right, shape[1]), steps)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def cell_middles(self, margin: int = 0) -> "Lattice":
        """With so many more cells on every side."""
        rows = self.rows[0] + self.steps[1] * (np.arange(-margin, len(self.rows) - 1 + margin) + 0.5)
        columns = self.columns[0] + self.steps[0] * (np.arange(-margin, len(self.columns) - 1 + margin) + 0.5)
        return Lattice(rows, columns, self.steps)

    def blocks(self, side: int) -> list[tuple[tuple[slice, slice], "Lattice"]]:
        """Each with its place in this one."""
        rows, columns = ([slice(*span) for span in ranges(count, side)] for count in self.shape)
        return [((r, c), Lattice(self.rows[r], self.columns[c], self.steps)) for r in rows for c in columns]


def blocks_of(raster: Raster, within: Window | None = None) -> list[Window]:
    """That are small enough to read at once, and share no sample."""
    row, column, rows, columns = within or (0, 0, *raster.shape)
    return [
        Window(row + top, column + left, bottom - top, right - left)
        for top, bottom in ranges(rows, _READ_SIDE)
        for left, right in ranges(columns, _READ_SIDE)
    ]


def sampled(raster: Raster, lattice: Lattice) -> F32_2D:
    """By Catmull-Rom, as the ground is drawn. Lattices that share a point get the very same value there."""
    values = np.empty(lattice.shape, np.float32)
    for place, block in lattice.blocks(max(int(_READ_SIDE / max(*lattice.steps, 1)), 1)):
        rows, row_weights = _taps(block.rows, raster.shape[0])
        columns, column_weights = _taps(block.columns, raster.shape[1])
        read = np.ascontiguousarray(_read_over(raster, rows, columns), np.float32)
        made, line = np.empty(block.shape, np.float32), np.empty(read.shape[1], np.float32)
        _interpolate(read, rows - rows.min(), row_weights, columns - columns.min(), column_weights, line, made)
        values[place] = made
    return values


def holes_of_cells(holes: Raster, lattice: Lattice) -> Array:
    """Whether each point lies in a cell that is left out. Beyond the map's edge, its last cells repeat."""
    values = np.empty(lattice.shape, np.bool_)
    for place, block in lattice.blocks(max(int(_READ_SIDE / max(*lattice.steps, 1)), 1)):
        rows = np.clip(block.rows, 0, holes.shape[0] - 2).astype(np.int32)
        columns = np.clip(block.columns, 0, holes.shape[1] - 2).astype(np.int32)
        values[place] = _read_over(holes, rows, columns)[rows - rows[0]][:, columns - columns[0]]
    return values


def heights_and_slopes(heights: Raster, grid: Grid, lattice: Lattice) -> tuple[F32_2D, Array]:
    """Slopes are the rises for a metre along X and Z, over the lattice's own spacing."""

    def widened(at: Array, step: float, samples: int) -> Array:
        return np.concatenate([[max(at[0] - step, 0)], at, [min(at[-1] + step, samples - 1)]])

    columns = widened(lattice.columns, lattice.steps[0], grid.columns)
    rows = widened(lattice.rows, lattice.steps[1], grid.rows)
    wide = sampled(heights, Lattice(rows, columns, lattice.steps))
    run_x = ((columns[2:] - columns[:-2]) * grid.cell_size[0]).astype(np.float32)
    run_z = ((rows[2:] - rows[:-2]) * grid.cell_size[1]).astype(np.float32)
    along_x, along_z = (wide[1:-1, 2:] - wide[1:-1, :-2]) / run_x, (wide[2:, 1:-1] - wide[:-2, 1:-1]) / run_z[:, None]
    return wide[1:-1, 1:-1], np.stack([along_x, along_z], axis=-1)


def _read_over(raster: Raster, rows: Array, columns: Array) -> Array:
    top, left = int(rows.min()), int(columns.min())
    return raster.read(Window(top, left, int(rows.max()) - top + 1, int(columns.max()) - left + 1))


def _taps(at: Array, samples: int) -> tuple[I32_2D, F32_2D]:
    whole = np.floor(at)
    past = at - whole
    short = 1 - past
    weights = [-past * short**2, short * (2 + 2 * past - 3 * past**2), past * (2 + 2 * short - 3 * short**2)]
    taps = np.clip(whole[:, None] + np.arange(-1, 3), 0, samples - 1)
    return taps.astype(np.int32), (np.stack([*weights, -short * past**2], axis=1) / 2).astype(np.float32)


@kernel
def _interpolate(
    read: F32_2D, rows: I32_2D, row_weights: F32_2D, columns: I32_2D, weights: F32_2D, line: F32_1D, made: F32_2D
) -> None:
    """Each sum is of differences from the second tap, which keeps level ground level to the last bit."""
    for row in range(made.shape[0]):
        a, b, c, d = read[rows[row, 0]], read[rows[row, 1]], read[rows[row, 2]], read[rows[row, 3]]
        of_a, of_c, of_d = row_weights[row, 0], row_weights[row, 2], row_weights[row, 3]
        for at in range(len(line)):
            line[at] = b[at] + (of_a * (a[at] - b[at]) + of_c * (c[at] - b[at]) + of_d * (d[at] - b[at]))
        for at in range(made.shape[1]):
            middle, change = line[np.uint32(columns[at, 1])], np.float32(0)
            for tap in (0, 2, 3):
                change += weights[at, tap] * (line[np.uint32(columns[at, tap])] - middle)
            made[row, at] = middle + change
