"""A terrain that makes its finest tiles when they are asked for, which is all that roads, caves and meshes need."""

from collections.abc import Sequence

import numpy as np

from polykiln.compiler.terrain.tiles import finest_tile
from polykiln.core.arrays import Array
from polykiln.core.parallel import parallel_map, ranges
from polykiln.core.terrain import TILE_CELLS, Grid, HeightTile, Raster, Terrain, Window

_TILES_AT_ONCE = 32


def terrain_on_demand(
    grid: Grid, heights: Raster, holes: Raster | None, masks: Sequence[Raster], mask_names: tuple[str, ...]
) -> Terrain:
    """Its `tile_heights` are those of the samples, without the overshoot between them."""

    def read_tile(level: int, row: int, column: int) -> HeightTile:
        if level:
            raise ValueError("only the finest tiles are made on demand")
        return finest_tile(grid, heights, holes, masks, row, column)

    def spans_of(run: tuple[int, int, int]) -> Array:
        top, left, right = (count * TILE_CELLS for count in run)
        rows, columns = min(TILE_CELLS + 1, grid.rows - top), min(right + 1, grid.columns) - left
        samples = heights.read(Window(top, left, rows, columns))
        ends = np.column_stack([samples.min(axis=0), -samples.max(axis=0)])
        return np.minimum.reduceat(np.minimum(ends[:-1], ends[1:]), np.arange(0, columns - 1, TILE_CELLS))

    rows, columns = grid.tiles_of(0)
    runs = [(row, *run) for row in range(rows) for run in ranges(columns, _TILES_AT_ONCE)]
    # The greatest heights are negated until the end, so that one minimum serves both.
    levels = [np.concatenate(parallel_map(spans_of, runs)).reshape(rows, columns, 2)]
    for _ in range(grid.top_level):
        pairs = np.minimum.reduceat(levels[-1], np.arange(0, len(levels[-1]), 2))
        levels.append(np.minimum.reduceat(pairs, np.arange(0, pairs.shape[1], 2), axis=1))
    spans = tuple(level * np.array([1, -1], np.float32) for level in levels)
    return Terrain(grid=grid, read_tile=read_tile, tile_heights=spans, mask_names=mask_names)
