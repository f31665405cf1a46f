"""A world's ground as particles meet it. A terrain is read from its file, so that no page need be resident."""

import math
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.terrain import Crater
from polykiln.geometry.terrain.marks import RIM_HEIGHT
from polykiln.geometry.terrain.surface import Surface
from polykiln.runtime.world import Land, Triple, World
from polykiln.synth.particles.ground import HeightField
from polykiln.synth.particles.schedule import ALL_STEPS, step_at


def floor_of(world: World) -> tuple[Triple, Triple] | None:
    """The opposite corners of a scene's `[ground]`."""
    for floor in (each for each in world.placements if each.is_floor):
        corners = floor.scene.meshes[0].positions + floor.scene.origin
        corners = corners @ floor.world_from_asset[:3, :3].T + floor.world_from_asset[:3, 3]
        return tuple(corners.min(axis=0).tolist()), tuple(corners.max(axis=0).tolist())
    return None


def step_of(crater: Crater) -> int:
    """The first that has it."""
    return step_at(crater.seconds) if math.isfinite(crater.seconds) else -ALL_STEPS


def field_of(land: Land, craters: Sequence[Crater]) -> HeightField:
    surface, (left, lift, top) = Surface(land.terrain), land.position
    surface.set_craters(craters)
    width, depth = land.terrain.grid.size

    def height_at(x: Array, z: Array) -> Array:
        x, z = np.broadcast_arrays(x - left, z - top)
        heights, is_on_map = np.full(x.shape, np.nan), (x >= 0) & (x <= width) & (z >= 0) & (z <= depth)
        heights[is_on_map] = surface.height_at(x[is_on_map], z[is_on_map]) + lift
        return heights

    sudden = [each.depth for each in craters if math.isfinite(each.seconds) or each not in land.craters]
    return HeightField(height_at, (left, top), land.terrain.grid.cell_size, RIM_HEIGHT * max(sudden, default=0))
