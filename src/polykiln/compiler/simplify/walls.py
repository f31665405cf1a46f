"""Holds broad faces in the plane of the flat wall that they stand for.

By distance alone, a wall with no triangles to spare for its bevels is nearest when it is folded along its diagonal.
That saves next to nothing, and shows as a gradient across the whole wall.
"""

import math

import numpy as np

from polykiln.compiler.simplify.samples import LOST, Matches, Samples, Shape
from polykiln.core.arrays import BOOL_1D, Array
from polykiln.geometry.sampling import face_areas, face_normals, unit_rows

# In the working frame. Only the plainest meshes have such faces, and others cost nothing here.
_BROAD_AREA = 0.02
# A wall leans less than this from its face, and makes up this share of what the face stands for.
_MOST_LEAN_DEG, _LEAST_SHARE = 3.0, 0.4
# The collapses before the fit leave a wall this far from flat.
_FLAT_DEG, _THICKNESS = 0.5, 5e-4
# How much more a wall's samples count than others.
FIRMNESS = 1e4


def on_walls(shape: Shape, samples: Samples, matches: Matches) -> BOOL_1D:
    """Which samples lie on a wall that makes up much of their face."""
    is_on_wall = np.zeros(len(matches.faces), np.bool_)
    is_broad = face_areas(shape.positions, shape.faces) > _BROAD_AREA
    if not is_broad.any():
        return is_on_wall
    chosen = np.flatnonzero((matches.faces != LOST) & is_broad[matches.faces])
    whole = np.bincount(matches.faces[chosen], samples.weights[chosen], len(shape.faces))
    normals = face_normals(shape.positions, shape.faces)[matches.faces[chosen]]
    chosen = chosen[np.vecdot(samples.normals[chosen], normals) > math.cos(math.radians(_MOST_LEAN_DEG))]
    if len(chosen) == 0:
        return is_on_wall
    faces, weights = matches.faces[chosen], samples.weights[chosen].astype(np.float64)
    points, normals = samples.points[chosen], samples.normals[chosen]
    # The top of a bolt faces the same way as its wall, so the wall is the plane of the sample at the median height.
    facing = unit_rows(np.column_stack([np.bincount(faces, weights * axis) for axis in normals.T]))
    middles = _medians(np.vecdot(points, facing[faces]), weights, faces)[faces]
    is_in_plane = np.abs(np.vecdot(points - points[middles], normals[middles])) < _THICKNESS
    is_in_plane &= np.vecdot(normals, normals[middles]) > math.cos(math.radians(_FLAT_DEG))
    is_on_wall[chosen] = is_in_plane & (np.bincount(faces, weights * is_in_plane)[faces] > _LEAST_SHARE * whole[faces])
    return is_on_wall


def _medians(values: Array, weights: Array, groups: Array) -> Array:
    """For each group, the place of its weighted median."""
    order, totals = np.lexsort((values, groups)), np.bincount(groups, weights)
    places = np.searchsorted(np.cumsum(weights[order]), np.cumsum(totals) - totals / 2)
    return order[np.minimum(places, len(order) - 1)]
