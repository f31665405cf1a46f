"""Closes the cracks that rounding leaves, such as the seam of a lathed shape, where sin(2 pi) is not quite 0."""

import math
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D, I32_2D
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import bounds_of
from polykiln.geometry.compact import renumber_used
from polykiln.geometry.grouping import first_equal_rows, numbers_below, rows_where, take_rows
from polykiln.geometry.topology import BORDER, turned
from polykiln.geometry.union_find import lowest_connected

# Along each axis, as a share of the diagonal: the last of six decimals, on a model that is half a unit across.
_WIDEST_CRACK = 2e-6
# Cracks that are shorter than this in all are pinholes, which any large scan has, and not worth a second weld.
_LEAST_LENGTH = 0.02
# Two points within a quarter of a cell lie astride one grid at most along each axis, so they meet in one of four.
_GRIDS = 4


def snap_cracks(mesh: Mesh, twins: I32_1D) -> Mesh | None:
    """Move border vertices of one part that all but coincide to one place. None if that would close no crack."""
    edges = rows_where(lambda some: some == BORDER, twins)
    if len(edges) == 0:
        return None
    ends = take_rows(mesh.faces.reshape(-1), np.stack([edges, turned(edges)], axis=1))
    ends, vertices = renumber_used(ends, len(mesh.positions))
    vertices = numbers_below(len(mesh.positions)) if vertices is None else vertices
    points, parts = take_rows(mesh.positions, vertices), np.zeros(len(vertices), np.int32)
    parts[ends] = take_rows(mesh.part_ids, edges // 3)[:, None]
    low, high = bounds_of(mesh.positions)
    diagonal = math.dist(low, high)
    targets = _near_points((points - low.astype(np.float32)) / np.float32(_WIDEST_CRACK * diagonal), parts)
    places = first_equal_rows(points, parts)
    if np.array_equal(targets, places):
        return None
    if _doubled_length(points, targets, ends) - _doubled_length(points, places, ends) < _LEAST_LENGTH * diagonal:
        return None
    positions = mesh.positions.copy()
    positions[vertices] = take_rows(points, targets)
    return replace(mesh, positions=positions)


def _near_points(points: F32_2D, parts: I32_1D) -> I32_1D:
    """For each point, the first in its part that steps of at most 1 along each axis lead to."""

    def close_pairs(grid: int) -> I32_2D:
        firsts = first_equal_rows((points.astype(np.int32) + grid) // _GRIDS, parts)
        later = rows_where(np.not_equal, firsts, numbers_below(len(firsts)))
        pairs = np.stack([later, take_rows(firsts, later)], axis=1)
        return take_rows(pairs, rows_where(lambda some: (np.ptp(points[some], axis=1) <= 1).all(axis=1), pairs))

    return lowest_connected(np.concatenate([close_pairs(grid) for grid in range(_GRIDS)]), len(points))


def _doubled_length(points: F32_2D, places: I32_1D, ends: I32_2D) -> float:
    """Of the edges that join the same two places as an earlier one."""
    lines = np.sort(take_rows(places, ends), axis=1)
    doubled = take_rows(lines, rows_where(np.not_equal, first_equal_rows(lines), numbers_below(len(lines))))
    steps = take_rows(points, doubled[:, 0]) - take_rows(points, doubled[:, 1])
    return float(np.linalg.norm(steps, axis=1).sum(dtype=np.float64))
