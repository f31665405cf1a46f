"""The tiles' places, and each one's mesh."""

import math
from dataclasses import dataclass

import numpy as np

from polykiln.compiler.terrain.mesh.chunk import mesh_chunk
from polykiln.compiler.terrain.mesh.measuring import error_over
from polykiln.compiler.terrain.mesh.scanning import Field
from polykiln.compiler.terrain.mesh.stage import Relief
from polykiln.core.arrays import F64_2D, I32_2D
from polykiln.core.parallel import parallel_map
from polykiln.core.terrain import Grid, Window
from polykiln.pipeline.terrain.exports.lattice import Lattice, blocks_of, holes_of_cells, sampled

MOST_CELLS = 256
# Of its spacing. A coarse tile is drawn when that spans a few pixels, so a finer bound would not show.
_COARSE_BOUND_SHARE = 1 / 8
_FLOAT32_ROUNDING = 2.0**-24


@dataclass(frozen=True)
class Tile:
    """The map is halved evenly, and its shorter side last, so that no tile is a sliver."""

    grid: Grid
    depth: int = 0
    row: int = 0
    column: int = 0

    @property
    def name(self) -> str:
        return f"{self.depth}/{self.column}_{self.row}.glb"

    @property
    def level(self) -> int:
        """Leaves are at level 0, and have every sample. Each level above has half as many a side."""
        return _halvings(max(self.grid.rows, self.grid.columns)) - self.depth

    @property
    def window(self) -> Window:
        (top, bottom), (left, right) = self._span(self.row, self.grid.rows), self._span(self.column, self.grid.columns)
        return Window(top, left, bottom - top + 1, right - left + 1)

    @property
    def children(self) -> list["Tile"]:
        def halves(number: int, samples: int) -> list[int]:
            return [2 * number, 2 * number + 1] if _halvings(samples) >= self.level else [number]

        rows, columns = halves(self.row, self.grid.rows), halves(self.column, self.grid.columns)
        return [Tile(self.grid, self.depth + 1, row, column) for row in rows for column in columns if self.level]

    def with_descendants(self) -> list["Tile"]:
        """Coarsest first."""
        tiles = [self]
        for tile in tiles:
            tiles += tile.children
        return tiles

    def lattice(self, shape: tuple[int, int] | None = None) -> Lattice:
        """That of its mesh, unless another shape is given."""
        top, left, rows, columns = self.window
        shape = shape or (math.ceil((rows - 1) / 2**self.level) + 1, math.ceil((columns - 1) / 2**self.level) + 1)
        return Lattice.across(top, top + rows - 1, left, left + columns - 1, shape)

    def _span(self, number: int, samples: int) -> tuple[int, int]:
        halvings = max(_halvings(samples) - self.level, 0)
        return number * (samples - 1) >> halvings, (number + 1) * (samples - 1) >> halvings


def _halvings(samples: int) -> int:
    return ((samples - 2) // MOST_CELLS).bit_length()


def mesh_tile(relief: Relief, tile: Tile, finest_bound: float) -> tuple[F64_2D, I32_2D, float]:
    """Its points, as the map's columns and rows and a height; its faces; and its error at all the map's samples."""
    grid, lattice = relief.grid, tile.lattice()
    bound = finest_bound * 2**tile.level
    if tile.level:
        bound = max(bound, _COARSE_BOUND_SHARE * min(grid.cell_size) * 2**tile.level)
    slip = _FLOAT32_ROUNDING * max(grid.size) / np.multiply(lattice.steps, grid.cell_size)
    holes = None if relief.holes is None else holes_of_cells(relief.holes, lattice.cell_middles(margin=1))
    mesh = mesh_chunk(Field(sampled(relief.heights, lattice), bound, *slip), holes)
    columns, rows = mesh.points[:, :2].astype(np.int32).T
    points = np.column_stack([lattice.columns[columns], lattice.rows[rows], mesh.points[:, 2]])
    errors = parallel_map(
        lambda window: error_over(points, mesh.faces, window, relief.heights.read(window)),
        blocks_of(relief.heights, tile.window),
    )
    return points, mesh.faces, max(errors)
