"""Sets groups of parts apart, each in a stall of its own, so that one ray scene tests each against itself alone."""

import math
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D, Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import bounds_of
from polykiln.geometry.grouping import group_by_key, take_rows

# In reaches. A ray may start one reach from its group and run for another.
_SPACING = 3.1
# Rays start off a face by this share of the reach, and by a few of float32's steps at the farthest stall.
_LIFT, _ROUNDING = 2e-5, 5e-7


@dataclass(frozen=True)
class Stalls:
    positions: F32_2D
    reach: float  # the diagonal of every group here, so a ray that gets this far has escaped
    lift: float
    diagonal: float  # of the whole mesh, where it stood
    groups: I32_1D  # per part, numbered without gaps
    sizes: Array  # per part: its group's diagonal where it stood, as a share of the mesh's


def set_apart(mesh: Mesh, groups: I32_1D) -> Stalls:
    """Every vertex must be used, and by one part only."""
    low, high = bounds_of(mesh.positions)
    diagonal = math.dist(low, high)
    names, groups = np.unique(groups, return_inverse=True)
    if len(names) == 1:
        lift = _LIFT * diagonal + _ROUNDING * float(np.abs([low, high]).max())
        return Stalls(mesh.positions, diagonal, lift, diagonal, groups, np.ones(len(groups)))
    owners, face_groups = np.zeros(len(mesh.positions), np.int32), take_rows(groups.astype(np.int32), mesh.part_ids)
    for corner in range(3):
        owners[mesh.faces[:, corner]] = face_groups
    starts, order = group_by_key(owners, len(names))
    used, grouped = np.diff(starts) > 0, take_rows(mesh.positions, order)
    lows, highs = np.zeros((2, len(names), 3), np.float32)
    lows[used], highs[used] = (extreme.reduceat(grouped, starts[:-1][used]) for extreme in (np.minimum, np.maximum))
    sizes = np.maximum(np.linalg.norm(highs - lows, axis=1), np.float32(1e-12 * diagonal))
    side = math.ceil(len(names) ** (1 / 3) - 1e-9)
    places = (np.stack(np.unravel_index(np.arange(len(names)), (side,) * 3), axis=1) - (side - 1) / 2) * _SPACING
    positions = np.subtract(mesh.positions, take_rows((lows + highs) / 2, owners), out=grouped)
    positions /= take_rows(sizes, owners)[:, None]
    positions += take_rows(places.astype(np.float32), owners)
    return Stalls(positions, 1.0, _LIFT + _ROUNDING * side * _SPACING / 2, diagonal, groups, sizes[groups] / diagonal)
