"""What particles land on. A terrain is sampled in nested squares round them, each coarser than the last."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_3D, Array
from polykiln.synth.particles.layouts import LEVEL, MOST_LEVELS
from polykiln.synth.particles.settings import Triple

LEVEL_CELLS = 512
NO_GROUND = -1e30
_COARSENING = 4
_WIDEST_FIRST_SPACING = 0.1


@dataclass(frozen=True)
class HeightField:
    height_at: Callable[[Array, Array], Array]  # in the world, and NaN where there is no ground
    corner: tuple[float, float]  # the X and Z of any of its own samples
    cell_size: tuple[float, float]
    upheaval: float = 0.0  # the most that it may have risen at a stroke, over what lay on it


@dataclass(frozen=True)
class Ground:
    field: HeightField | None = None
    floor: tuple[Triple, Triple] | None = None  # the least and the most corner of a level rectangle
    sea_level: float | None = None


def levels_round(field: HeightField, origin: Triple, reach: float) -> Array:
    """The field's own samples are among those of every level that is no coarser, so that none misses a ridge."""
    cell, middle = np.array(field.cell_size), np.array(origin[::2])
    spacing = cell * float(_COARSENING) ** math.floor(math.log(_WIDEST_FIRST_SPACING / cell.max(), _COARSENING))
    levels = LEVEL.zeros(MOST_LEVELS)
    for number, level in enumerate(levels):
        first = np.round((middle - field.corner) / spacing) - LEVEL_CELLS // 2
        level["corner"], level["spacing"] = field.corner + first * spacing - middle, spacing
        level["first"] = number * (LEVEL_CELLS + 1) ** 2
        if spacing.min() * (LEVEL_CELLS // 2 - 1) > reach:
            return levels[: number + 1]
        spacing = spacing * _COARSENING
    return levels


def sampled(field: HeightField, origin: Triple, levels: Array) -> tuple[F32_3D, Array]:
    """Each level's heights over the origin, and the most that they rise across one of its cells or at a stroke."""
    counts = np.arange(LEVEL_CELLS + 1)[:, None]
    heights, rises = [], []
    for level in levels:
        x, z = (level["corner"] + counts * level["spacing"].astype(float) + origin[::2]).T
        own = field.height_at(x[None, :], z[:, None]) - origin[1]
        heights.append(np.nan_to_num(own, nan=NO_GROUND))
        rises.append(sum(np.nan_to_num(np.abs(np.diff(own, axis=axis))).max() for axis in (0, 1)))
    return np.array(heights, np.float32), np.array(rises) + field.upheaval
