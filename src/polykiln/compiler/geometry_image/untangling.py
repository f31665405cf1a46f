"""Where texels lie in slivers, the straight edges between them can cross. This eases such folds out."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.geometry.bvh import Bvh
from polykiln.geometry.closest import closest_points, points_on

_ROUNDS = 12
_AROUND = np.array([(0, 1), (1, 0), (0, -1), (-1, 0)])


def untangle(points: Array, faces: Array, surface: Bvh) -> None:
    """In place: the corners of each fold slide along the surface, towards their neighbours. The outline stays."""
    side, rows = len(points), points.reshape(-1, 3)
    normals = _face_normals(surface.positions, surface.faces[closest_points(surface, rows).faces])
    is_moved = np.ones(len(rows), np.bool_)
    for _ in range(_ROUNDS):
        near = faces[is_moved[faces].any(axis=1)]
        # A face across a sharp ridge disagrees with some of its corners, but not with all.
        is_folded = (np.vecdot(_face_normals(rows, near)[:, None], normals[near]) < 0).all(axis=1)
        texels = np.column_stack(np.divmod(np.unique(near[is_folded]), side))
        texels = texels[((texels > 0) & (texels < side - 1)).all(axis=1)]
        if not len(texels):
            return
        middles = points[tuple((texels[:, None] + _AROUND).transpose(2, 0, 1))].mean(axis=1)
        moved = texels[:, 0] * side + texels[:, 1]
        found = closest_points(surface, (rows[moved] + middles) / 2)
        rows[moved] = points_on(surface, found.faces, found.barycentrics)
        normals[moved] = _face_normals(surface.positions, surface.faces[found.faces])
        is_moved[:] = False
        is_moved[moved] = True


def _face_normals(positions: Array, faces: Array) -> Array:
    a, b, c = positions[faces.T]
    return np.asarray(np.cross(b - a, c - a))
