"""Terrains whose tiles are all held in memory, and single roads on them."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from polykiln.compiler.terrain.roads import Course, lay_roads
from polykiln.compiler.terrain.tiles import build_tiles
from polykiln.core.arrays import Array
from polykiln.core.terrain import Grid, Raster, Terrain
from polykiln.formats.terrain import TerrainWriter
from polykiln.formats.terrain.layout import Pyramid


def terrain_of(
    heights: Array,
    cell_size: float | tuple[float, float],
    *,
    holes: Array | None = None,
    masks: Mapping[str, Array] = MappingProxyType({}),
    **fields: Any,
) -> Terrain:
    """`heights` are finite. `holes` and the uint8 `masks` have their shape, and `fields` are the terrain's others."""
    along_x, along_z = np.broadcast_to(cell_size, 2).astype(float).tolist()
    grid = Grid(heights.shape[0], heights.shape[1], (along_x, along_z))
    rasters = Raster.of(heights), None if holes is None else Raster.of(holes), [*map(Raster.of, masks.values())]
    tiles = dict(build_tiles(grid, *rasters, lambda key, tile: (key, tile)))
    spans = tuple(np.empty((*grid.tiles_of(level), 2), np.float32) for level in range(grid.top_level + 1))
    for (level, row, column), tile in tiles.items():
        spans[level][row, column] = tile.blocks[..., 0].min(), tile.blocks[..., 1].max()
    return Terrain(grid=grid, read_tile=lambda *key: tiles[key], tile_heights=spans, mask_names=tuple(masks), **fields)


def lay_road(surface, points, *, width, layer, is_spline=True):
    (roads,) = lay_roads(surface, [Course(points, width, layer, is_spline)])
    (road,) = roads
    return road


def write_terrain(path: Path, terrain: Terrain) -> None:
    with path.open("w+b") as file:
        writer = TerrainWriter(file, terrain.grid)
        for key in Pyramid.of_tiles(terrain.grid):
            writer.add(writer.pack(key, terrain.read_tile(*key)))
        writer.finish(terrain)
