"""Closes the cracks that rounding leaves, such as the seam of a lathed shape, where sin(2 pi) is not quite 0."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import I32_1D
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import bounds_of
from polykiln.geometry.grouping import first_equal_rows, rows_where, take_rows
from polykiln.geometry.topology import BORDER
from polykiln.geometry.union_find import lowest_connected

# Along each axis, as a share of the diagonal: the last of six decimals, on a model that is half a unit across.
WIDEST_CRACK = 2e-6
# Two points within a quarter of a cell lie astride one grid at most along each axis, so they meet in one of four.
_GRIDS = 4


def snap_cracks(mesh: Mesh, twins: I32_1D) -> Mesh | None:
    """Move border vertices of one part that all but coincide to one place. None if there are none."""
    edges = rows_where(lambda some: some == BORDER, twins)
    if len(edges) == 0:
        return None
    parts = np.full(len(mesh.positions), -1, np.int32)
    for corners in (edges, edges - edges % 3 + (edges + 1) % 3):
        parts[take_rows(mesh.faces.reshape(-1), corners)] = take_rows(mesh.part_ids, edges // 3)
    vertices = rows_where(lambda some: some >= 0, parts)
    points, parts = take_rows(mesh.positions, vertices), take_rows(parts, vertices)
    low, high = bounds_of(mesh.positions)
    in_widths = (points - low.astype(np.float32)) / np.float32(WIDEST_CRACK * np.linalg.norm(high - low))

    def close_pairs(grid: int) -> I32_1D:
        firsts = first_equal_rows((in_widths.astype(np.int32) + grid) // _GRIDS, parts)
        near = rows_where(lambda a, b: (np.abs(a - b) <= 1).all(axis=1), in_widths, take_rows(in_widths, firsts))
        return np.stack([near, firsts[near]], axis=1)

    targets = lowest_connected(np.concatenate([close_pairs(grid) for grid in range(_GRIDS)]), len(vertices))
    snapped = take_rows(points, targets)
    if np.array_equal(snapped, points):
        return None
    positions = mesh.positions.copy()
    positions[vertices] = snapped
    return replace(mesh, positions=positions)
