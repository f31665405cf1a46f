"""The solid that a surface seems to be from outside, whatever its topology: open, tangled or in a thousand pieces."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_2D, F32_3D, F64_1D, I32_2D, Array
from polykiln.geometry.bvh import Bvh, bounds_of
from polykiln.geometry.closest import closest_points, points_on
from polykiln.geometry.isosurface import isosurface

# All in cells. Within the band, distances are exact.
_BAND = 1.5
# Over a half, so that a sheet which passes between two samples has one of them inside.
_SKIN = 0.55
# What is left of the skin: enough to keep vertices apart, and on a sheet to keep its two sides from crossing.
_LEAST_GAP, _SHEET_GAP = 0.02, 0.25


@dataclass(frozen=True)
class DistanceGrid:
    """Unsigned distances to a surface, in cells."""

    surface: Bvh
    origin: F64_1D
    cell: float
    distances: F32_3D


def distance_grid(surface: Bvh, cell: float, margin: float) -> DistanceGrid:
    """Samples that reach more than `margin` cells beyond the surface's bounds."""
    from scipy import ndimage

    low, high = bounds_of(surface.positions)
    shape = np.ceil((high - low) / cell + 2 * margin).astype(int) + 5
    origin = (low + high - (shape - 1) * cell) / 2
    steps = np.indices(shape, np.float32).reshape(3, -1).T
    found = closest_points(surface, steps * np.float32(cell) + origin.astype(np.float32), _BAND * cell)
    near = found.faces >= 0
    feet = np.zeros(steps.shape, np.float32)
    feet[near] = (points_on(surface, found.faces[near], found.barycentrics[near]) - origin) / cell
    # Farther out, the closest point of the nearest sample in the band stands in.
    nearest = ndimage.distance_transform_edt(~near.reshape(shape), return_distances=False, return_indices=True)
    offsets = steps - feet[np.ravel_multi_index(nearest, shape).reshape(-1)]
    return DistanceGrid(surface, origin, cell, np.sqrt(np.vecdot(offsets, offsets)).reshape(shape))


def wrap(grid: DistanceGrid, radius: float) -> tuple[F32_2D, I32_2D]:
    """A closed manifold round all that a ball of `radius` cells cannot reach from outside, lying on the surface."""
    from scipy import ndimage

    regions, _ = ndimage.label(grid.distances > radius)
    centers = regions == regions[0, 0, 0]
    away, nearest = ndimage.distance_transform_edt(~centers, return_indices=True)
    # How far each sample is inside the nearest empty ball, which can be no more than its own distance.
    clearance = np.minimum(grid.distances[tuple(nearest)] - away, grid.distances)
    # The nearest centre is not always that of the deepest ball, so where a ball comes near, the surface decides.
    clearance = np.where(clearance > -_SKIN / 2, np.minimum(clearance + _SKIN / 2, grid.distances), clearance)
    field = (clearance - _SKIN).astype(np.float32)
    # Specks of empty space that the estimate cut off would be shells that nobody sees.
    regions, _ = ndimage.label(field >= 0)
    field[(regions != regions[0, 0, 0]) & (field >= 0)] = -_SKIN
    steps, faces = isosurface(field)
    return _without_skin(grid, field, steps), faces


def _without_skin(grid: DistanceGrid, field: F32_3D, steps: Array) -> F32_2D:
    from scipy import ndimage

    found = closest_points(grid.surface, steps * grid.cell + grid.origin)
    feet = (points_on(grid.surface, found.faces, found.barycentrics) - grid.origin) / grid.cell
    distances = np.maximum(found.distances / grid.cell, 1e-9)
    inward = (feet - steps) / distances[:, None]
    is_sheet = ndimage.map_coordinates(field, (feet + inward * 2 * _SKIN).T, order=1, mode="nearest") > 0
    moves = np.clip(distances - np.where(is_sheet, _SHEET_GAP, _LEAST_GAP), 0, 2 * _SKIN)
    positions: F32_2D = ((steps + inward * moves[:, None]) * grid.cell + grid.origin).astype(np.float32)
    return positions
