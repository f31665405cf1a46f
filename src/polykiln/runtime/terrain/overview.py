"""A whole terrain at a coarse level, in RAM: for its outline, the camera's altitude, and the shadows of its hills."""

import itertools

import numpy as np

from polykiln.core.arrays import F32_2D, F64_1D, F64_2D
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import TILE_CELLS, Terrain

_MOST_CELLS = 1280
_OUTLINE_SIDE = 64
_STRAIGHT_UP = 1e-6


class Overview:
    """Places are measured from the terrain's first sample."""

    def __init__(self, terrain: Terrain) -> None:
        grid = terrain.grid
        finest = ((max(grid.rows, grid.columns) - 2) // _MOST_CELLS).bit_length()
        for self.level in range(finest, grid.top_level + 1):
            try:
                self.heights = _whole_level(terrain, self.level)
                break
            except PolykilnError:  # the loader reports a damaged tile when it is needed
                if self.level == grid.top_level:
                    raise
        self._size, self._spacing = grid.size, tuple(each * 2**self.level for each in grid.cell_size)

    def outline(self) -> F64_2D:
        rows, columns = (np.linspace(0, count - 1, _OUTLINE_SIDE).round().astype(int) for count in self.heights.shape)
        x, z = np.meshgrid(columns * self._spacing[0], rows * self._spacing[1])
        heights = self.heights[np.ix_(rows, columns)]
        return np.dstack([x.clip(0, self._size[0]), heights, z.clip(0, self._size[1])]).reshape(-1, 3)

    def altitude(self, x: float, y: float, z: float) -> float:
        """About how far the ground is."""
        on_x, on_z = min(max(x, 0.0), self._size[0]), min(max(z, 0.0), self._size[1])
        column, row = int(on_x / self._spacing[0]), int(on_z / self._spacing[1])
        highest = float(self.heights[row : row + 2, column : column + 2].max())
        return max(y - highest, abs(x - on_x), abs(z - on_z))

    def shade_heights(self, toward_sun: F64_1D) -> F32_2D:
        """For each sample, the height up to which the rest of the map keeps the sun from it."""
        across, up, down = toward_sun.tolist()
        rates = down / self._spacing[1], across / self._spacing[0]  # in rows and columns
        shade = np.empty_like(self.heights)
        axis = int(abs(rates[1]) > abs(rates[0]))
        # Lines are swept away from the sun, each from the one before.
        heights, swept = (np.moveaxis(each, axis, 0)[:: -1 if rates[axis] > 0 else 1] for each in (self.heights, shade))
        reach = 1 / max(abs(rates[axis]), _STRAIGHT_UP / max(self._spacing))
        places, floor = np.arange(heights.shape[1]), float(self.heights.min()) - max(self._size)
        swept[0] = floor
        for line in range(1, len(heights)):
            tops = np.maximum(heights[line - 1], swept[line - 1])
            swept[line] = np.interp(places + rates[1 - axis] * reach, places, tops, floor, floor) - up * reach
        return shade


def _whole_level(terrain: Terrain, level: int) -> F32_2D:
    grid, (rows, columns) = terrain.grid, terrain.grid.tiles_of(level)
    heights = np.empty((rows * TILE_CELLS + 1, columns * TILE_CELLS + 1), np.float32)
    for row, column in itertools.product(range(rows), range(columns)):
        tile = terrain.read_tile(level, row, column).heights[1:-1, 1:-1]
        heights[row * TILE_CELLS :, column * TILE_CELLS :][: len(tile), : len(tile)] = tile
    return heights[: ((grid.rows - 2) >> level) + 2, : ((grid.columns - 2) >> level) + 2].copy()
