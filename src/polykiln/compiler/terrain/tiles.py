"""The pyramid of a map's tiles, made in one pass over it, a few chunks at a time."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from polykiln.compiler.terrain.planes import Plane, clamped, read_plane
from polykiln.compiler.terrain.strays import FIRST_ERROR, HIGH, LOW, measure_blocks, merged
from polykiln.core.arrays import Array
from polykiln.core.parallel import parallel_map, ranges
from polykiln.core.progress import Progress, unreported
from polykiln.core.terrain import BLOCK_CELLS, TILE_BLOCKS, TILE_CELLS, TILE_SAMPLES, Grid, HeightTile, Raster, Window

Kept = TypeVar("Kept")
TileKey = tuple[int, int, int]  # a level, a row and a column

# A chunk makes its own tiles of so many levels. The rest, a 256th of the map, are made in memory afterwards.
_CHUNK_LEVELS = 4
_CHUNK_CELLS = TILE_CELLS << (_CHUNK_LEVELS - 1)
# What the borders of its coarsest tile, and their averages, reach of its neighbours.
_MARGIN_BEFORE, _MARGIN_AFTER = 16, 32
# Each takes about 60 MB while it is worked on.
_CHUNKS_AT_ONCE = 16


def build_tiles(
    grid: Grid,
    heights: Raster,
    holes: Raster | None,
    masks: Sequence[Raster],
    keep: Callable[[TileKey, HeightTile], Kept],
    progress: Progress = unreported,
) -> Iterator[Kept]:
    """What `keep` makes of every tile, in an order that depends on the grid alone. It is called on the pool."""

    def build_chunk(cells: Window) -> tuple[list[Kept], Plane, Array]:
        plane = read_plane(grid, _with_margins(grid, cells), heights, holes, masks)
        return _climb(grid, plane, measure_blocks(grid, plane, cells, grid.top_level), cells, _CHUNK_LEVELS, keep)

    chunks = [
        Window(top, left, bottom - top, right - left)
        for top, bottom in ranges(grid.rows - 1, _CHUNK_CELLS)
        for left, right in ranges(grid.columns - 1, _CHUNK_CELLS)
    ]
    coarse, coarse_measures = _empty_summit(grid, len(masks))
    for start, stop in ranges(len(chunks), _CHUNKS_AT_ONCE):
        batch = chunks[start:stop]
        for cells, (kept, plane, measures) in zip(batch, parallel_map(build_chunk, batch), strict=True):
            yield from kept
            if grid.top_level >= _CHUNK_LEVELS:
                _paste(cells, plane, measures, coarse, coarse_measures)
        progress(stop / len(chunks))
    whole = Window(0, 0, grid.rows - 1, grid.columns - 1)
    yield from _climb(grid, coarse, coarse_measures, whole, grid.top_level + 1, keep)[0]


def finest_tile(
    grid: Grid, heights: Raster, holes: Raster | None, masks: Sequence[Raster], row: int, column: int
) -> HeightTile:
    """One tile of level 0, alone."""
    top, left = row * TILE_CELLS, column * TILE_CELLS
    cells = Window(top, left, min(TILE_CELLS, grid.rows - 1 - top), min(TILE_CELLS, grid.columns - 1 - left))
    plane = read_plane(grid, _with_margins(grid, cells), heights, holes, masks)
    return _level_tiles(plane, measure_blocks(grid, plane, cells, 0), cells, lambda _, tile: tile)[0]


def _with_margins(grid: Grid, cells: Window) -> Window:
    top, left = max(cells.row - _MARGIN_BEFORE, 0), max(cells.column - _MARGIN_BEFORE, 0)
    bottom = min(cells.row + cells.rows + _MARGIN_AFTER + 1, grid.rows)
    right = min(cells.column + cells.columns + _MARGIN_AFTER + 1, grid.columns)
    return Window(top, left, bottom - top, right - left)


def _climb(
    grid: Grid, plane: Plane, measures: Array, cells: Window, stop: int, keep: Callable[[TileKey, HeightTile], Kept]
) -> tuple[list[Kept], Plane, Array]:
    """The tiles over `cells` from the plane's level to the one before `stop`, and what the next level starts from."""
    kept: list[Kept] = []
    while plane.level < min(stop, grid.top_level + 1):
        kept += _level_tiles(plane, measures, cells, keep)
        plane, measures = plane.halved(), merged(measures)
    return kept, plane, measures


def _level_tiles(
    plane: Plane, measures: Array, cells: Window, keep: Callable[[TileKey, HeightTile], Kept]
) -> list[Kept]:
    side = TILE_CELLS << plane.level
    own = measures[[LOW, HIGH, FIRST_ERROR + plane.level]]

    def make(place: tuple[int, int]) -> Kept:
        row, column = cells.row // side + place[0], cells.column // side + place[1]
        samples = plane.cut(Window(row * TILE_CELLS - 1, column * TILE_CELLS - 1, TILE_SAMPLES, TILE_SAMPLES))
        blocks = clamped(own, Window(place[0] * TILE_BLOCKS, place[1] * TILE_BLOCKS, TILE_BLOCKS, TILE_BLOCKS))
        slopes, masks, blocks = map(_interleaved, (samples.slopes, samples.masks, blocks))
        tile = HeightTile(samples.heights.copy(), slopes, samples.holes > 0.5, masks, blocks)
        return keep((plane.level, row, column), tile)

    return parallel_map(make, itertools.product(range(-(-cells.rows // side)), range(-(-cells.columns // side))))


def _interleaved(channels: Array) -> Array:
    values = np.empty((*channels.shape[1:], len(channels)), channels.dtype)
    for number, channel in enumerate(channels):
        values[..., number] = channel
    return values


def _empty_summit(grid: Grid, mask_count: int) -> tuple[Plane, Array]:
    shape = [-(-(count - 1) >> _CHUNK_LEVELS) + 1 for count in (grid.rows, grid.columns)]
    blocks = [-(-(count - 1) // BLOCK_CELLS) for count in shape]
    heights, slopes, holes = (np.zeros((*lead, *shape), np.float32) for lead in ((), (2,), ()))
    plane = Plane(_CHUNK_LEVELS, 0, 0, heights, slopes, holes, np.zeros((mask_count, *shape), np.uint8))
    return plane, np.zeros((FIRST_ERROR + grid.top_level + 1, *blocks), np.float32)


def _paste(cells: Window, plane: Plane, measures: Array, coarse: Plane, coarse_measures: Array) -> None:
    top, left = cells.row >> _CHUNK_LEVELS, cells.column >> _CHUNK_LEVELS
    rows, columns = (-(-count >> _CHUNK_LEVELS) + 1 for count in (cells.rows, cells.columns))
    for whole, part in zip(coarse.arrays, plane.cut(Window(top, left, rows, columns)).arrays, strict=True):
        whole[..., top : top + rows, left : left + columns] = part
    top, left = top // BLOCK_CELLS, left // BLOCK_CELLS
    coarse_measures[:, top : top + measures.shape[1], left : left + measures.shape[2]] = measures
