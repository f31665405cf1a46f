"""The surface that is drawn: Catmull-Rom through the samples, graded by roads, then cratered."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, BOOL_2D, F32_2D, F64_1D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.terrain import TILE_CELLS, Crater, Terrain
from polykiln.geometry.terrain.marks import Marks

_KEPT_TILES = 256
# Catmull-Rom is at most one and a half times as steep as its samples along one axis, and overshoots along the other.
_CURVE_STEEPNESS = 1.5 * 1.25


class _Tile(NamedTuple):
    heights: F32_2D
    holes: BOOL_2D
    steepness: float
    has_holes: bool


class Probe(NamedTuple):
    heights: Array  # finite everywhere
    is_void: Array  # off the map, or in a hole
    steepness: Array  # the most that the ground of its tile rises in a metre, before marks
    is_near_holes: Array  # whether its tile has any


class Surface:
    def __init__(self, terrain: Terrain) -> None:
        self.terrain, self.marks = terrain, Marks(terrain.grid, terrain.roads)
        self.craters: tuple[Crater, ...] = ()
        self._tile = functools.lru_cache(_KEPT_TILES)(functools.partial(_read_tile, terrain))

    def add_crater(self, crater: Crater) -> None:
        self.set_craters([*self.craters, crater])

    def set_craters(self, craters: Sequence[Crater]) -> None:
        self.craters = tuple(craters)
        self.marks.set_craters(craters)

    def height_at(self, x: Array, z: Array) -> Array:
        """NaN off the map and in holes."""
        probe = self.probe(x, z)
        return np.where(probe.is_void, np.nan, probe.heights)

    def filled_height_at(self, x: Array, z: Array) -> Array:
        """Off the map, that of the nearest point on it."""
        return self.probe(x, z).heights

    def raycast(self, origins: Array, directions: Array) -> Array:
        """To where each ray first goes down through the ground, in lengths of its direction. Infinite for a miss."""
        from polykiln.geometry.terrain.raycast import first_hits

        return first_hits(self, origins, directions)

    def probe(self, x: Array, z: Array) -> Probe:
        grid = self.terrain.grid
        given_x, given_z = np.broadcast_arrays(np.asarray(x, np.float64), np.asarray(z, np.float64))
        x, z = (np.nan_to_num(it).clip(0, most).ravel() for it, most in zip((given_x, given_z), grid.size, strict=True))
        columns, rows = x / grid.cell_size[0], z / grid.cell_size[1]
        across = grid.tiles_of(0)[1]
        numbers = np.minimum(rows.astype(np.int64), grid.rows - 2) // TILE_CELLS * across
        numbers += np.minimum(columns.astype(np.int64), grid.columns - 2) // TILE_CELLS
        order = np.argsort(numbers, kind="stable")
        probe = Probe(np.empty(len(x)), np.empty(len(x), np.bool_), np.empty(len(x)), np.empty(len(x), np.bool_))
        for points in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)[: len(x)]:
            tile = self._tile(*divmod(int(numbers[points[0]]), across))
            _interpolate(tile, points, columns, rows, grid.columns - 2, grid.rows - 2, probe.heights, probe.is_void)
            probe.steepness[points], probe.is_near_holes[points] = tile.steepness, tile.has_holes
        is_void = probe.is_void | (x != given_x.ravel()) | (z != given_z.ravel())
        probe = probe._replace(heights=self.marks.applied(x, z, probe.heights), is_void=is_void)
        return Probe(*(each.reshape(given_x.shape) for each in probe))


def _read_tile(terrain: Terrain, row: int, column: int) -> _Tile:
    tile, (width, depth) = terrain.read_tile(0, row, column), terrain.grid.cell_size
    heights, holes = np.array(tile.heights, np.float32, order="C"), np.array(tile.holes, np.bool_, order="C")
    rises = np.abs(np.diff(heights, axis=1)).max() / width, np.abs(np.diff(heights, axis=0)).max() / depth
    return _Tile(heights, holes, _CURVE_STEEPNESS * float(np.hypot(*rises)), bool(holes.any()))


@inline
def _curve(before: float, start: float, end: float, after: float, share: float) -> float:
    cubic = 3 * (start - end) + after - before
    return start + share / 2 * (end - before + share * (before - 2 * start + end - cubic + share * cubic))


@inline
def _along_row(heights: F32_2D, row: int, column: int, share: float) -> float:
    before, start = np.float64(heights[row, column]), np.float64(heights[row, column + 1])
    return _curve(before, start, np.float64(heights[row, column + 2]), np.float64(heights[row, column + 3]), share)


@kernel
def _interpolate(
    tile: _Tile,
    points: I64_1D,
    columns: F64_1D,
    rows: F64_1D,
    last_column: int,
    last_row: int,
    heights: F64_1D,
    is_hole: BOOL_1D,
) -> None:
    for point in points:
        column, row = min(int(columns[point]), last_column), min(int(rows[point]), last_row)
        across, down = columns[point] - column, rows[point] - row
        column, row = column % TILE_CELLS, row % TILE_CELLS
        heights[point] = _curve(
            _along_row(tile.heights, row, column, across),
            _along_row(tile.heights, row + 1, column, across),
            _along_row(tile.heights, row + 2, column, across),
            _along_row(tile.heights, row + 3, column, across),
            down,
        )
        is_hole[point] = tile.holes[row + 1, column + 1]
