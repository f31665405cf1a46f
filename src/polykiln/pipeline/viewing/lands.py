"""A scene's terrain as the renderer takes it, and what stands on it."""

import functools
import math
from dataclasses import replace

import numpy as np

from polykiln.core.terrain import CRATER_DEPTH_SHARE, Crater, Track
from polykiln.geometry.terrain.surface import Surface
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.viewing.description import Description
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.pipeline.viewing.terrain_tables import TerrainTable, TrackTable
from polykiln.runtime.camera_paths import GroundHeight
from polykiln.runtime.world import Land

# In diagonals, so that a wide map can still be seen whole.
_LEAST_VISIBILITY = 5.0


def land_of(table: TerrainTable, options: ViewingOptions, shelf: Shelf) -> Land:
    terrain, (left, _, top) = shelf.terrain(table.file), table.position
    craters = (
        Crater(
            x=each.position[0] - left,
            z=each.position[1] - top,
            radius=each.radius,
            depth=CRATER_DEPTH_SHARE * each.radius if each.depth is None else each.depth,
            seconds=-math.inf if each.time is None else each.time,
        )
        for each in table.craters
    )
    return Land(
        terrain if table.plants else replace(terrain, plantings=()),
        table.position,
        table.meshing,
        options.displacement or table.displacement,
        tuple(craters),
        tuple(_track(each, table) for each in table.tracks),
        table.baked,
        table.visibility or max(Land.visibility, _LEAST_VISIBILITY * math.hypot(*terrain.grid.size)),
    )


def _track(track: TrackTable, terrain: TerrainTable) -> Track:
    points = np.subtract(track.points, terrain.position[::2])
    seconds = np.cumsum([0, *np.linalg.norm(np.diff(points, axis=0), axis=1)]) / track.speed
    # One with no time was made long ago.
    return Track(
        np.column_stack([points, seconds + (-2e6 - seconds[-1] if track.time is None else track.time)]), track.width
    )


def ground_height_of(table: TerrainTable, shelf: Shelf) -> GroundHeight:
    """In the world, before craters. Off the map, it is that of the nearest point on it."""
    terrain, (left, lift, top) = shelf.terrain(table.file), table.position
    surface = functools.cache(lambda: Surface(terrain))  # only if something stands on it

    def height(x: float, z: float) -> float:
        with blaming(table.file):
            return lift + float(surface().filled_height_at(np.array(x - left), np.array(z - top)))

    return height


def with_assets_grounded(described: Description, shelf: Shelf) -> Description:
    if not (described.terrain and any(each.above_ground for each in described.assets)):
        return described
    height, assets = ground_height_of(described.terrain, shelf), []
    for asset in described.assets:
        x, y, z = asset.position
        assets.append(
            replace(asset, position=(x, y + height(x, z), z), above_ground=False) if asset.above_ground else asset
        )
    return replace(described, assets=tuple(assets))
