"""Convex hulls that hold all their points and yet stay within what physics engines accept."""

import numpy as np

from polykiln.core.arrays import F64_2D, Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.compact import drop_unused_vertices

# PhysX, and so Unity and Unreal, takes no more.
MAX_FACES = 255
# A solid with this many sides has at most 128 corners, and so 252 triangles.
_MOST_SIDES = 66
# In the working frame. Engines refuse a hull without volume.
_LEAST_THICKNESS = 1e-3
# Corners nearer to each other than this would fall together in float32.
_SAME_CORNER = 1e-6
_CORNER_SIGNS = np.indices((2, 2, 2)).reshape(3, -1).T


def bounding_box(points: Array) -> Mesh:
    low, high = points.min(axis=0).astype(np.float64), points.max(axis=0).astype(np.float64)
    padding = np.maximum(_LEAST_THICKNESS - (high - low), 0) / 2
    return _exact_hull(np.where(_CORNER_SIGNS, high + padding, low - padding))


def enclosing_hull(points: Array) -> Mesh:
    """The true hull if it has few enough faces. Otherwise the box, cut by those of its planes that cut deepest."""
    from scipy.spatial import HalfspaceIntersection

    exact = _exact_hull(_thickened(points.astype(np.float64)))
    if len(exact.faces) <= MAX_FACES:
        return exact
    planes, corners = planes_of(exact), exact.positions.astype(np.float64)
    chosen = list(np.column_stack([np.r_[np.eye(3), -np.eye(3)], np.r_[-corners.max(axis=0), corners.min(axis=0)]]))
    while True:
        outer = HalfspaceIntersection(np.array(chosen), corners.mean(axis=0)).intersections
        depths = heights_above(planes, outer).max(axis=0)
        if len(chosen) == _MOST_SIDES or depths.max() < _SAME_CORNER:
            return _exact_hull(outer)
        chosen.append(planes[depths.argmax()])


def planes_of(hull: Mesh) -> F64_2D:
    """Rows of an outward unit normal and an offset."""
    from scipy.spatial import ConvexHull

    planes: F64_2D = ConvexHull(hull.positions).equations
    return planes


def heights_above(planes: F64_2D, points: Array) -> F64_2D:
    """(points, planes). Not a matrix product, whose rounding may change with the number of threads."""
    heights: F64_2D = np.einsum("nc,cm->nm", points, np.ascontiguousarray(planes[:, :3].T)) + planes[:, 3]
    return heights


def _thickened(points: F64_2D) -> F64_2D:
    centered = points - points.mean(axis=0)
    for axis in np.linalg.eigh(np.einsum("ni,nj->ij", centered, centered))[1].T:
        if np.ptp(np.vecdot(centered, axis)) < _LEAST_THICKNESS:
            points = np.r_[points - axis * _LEAST_THICKNESS / 2, points + axis * _LEAST_THICKNESS / 2]
    return points


def _exact_hull(points: F64_2D) -> Mesh:
    """Of the points as float32 holds them, so that it is still convex once stored."""
    from scipy.spatial import ConvexHull

    _, distinct = np.unique(np.rint(points / _SAME_CORNER), axis=0, return_index=True)
    positions = points[distinct].astype(np.float32)
    hull = ConvexHull(positions)
    faces = hull.simplices.astype(np.int32)
    a, b, c = hull.points[faces.T]
    is_inward = np.vecdot(np.cross(b - a, c - a), hull.equations[:, :3]) < 0
    faces[is_inward] = faces[is_inward, ::-1]
    return drop_unused_vertices(Mesh(positions=positions, faces=faces))
