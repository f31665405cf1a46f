"""A convex polygon of few corners round a cut-out, so that little of what is drawn is then thrown away."""

import functools
import itertools

import numpy as np

from polykiln.core.arrays import BOOL_2D, Array

_DIRECTIONS = 16
_ANGLES = np.arange(_DIRECTIONS) * 2 * np.pi / _DIRECTIONS
# From a texel's centre, as far as filtering spreads it.
_REACH_TEXELS = 0.75


def outline_of(is_covered: BOOL_2D, corners: int) -> Array:
    """(corners, 2) UVs within the picture, counter-clockwise as it is seen, from the lowest. Four corners or more."""
    rows, columns = np.nonzero(is_covered)
    points = (np.stack([columns, rows], axis=1) + 0.5) / is_covered.shape[::-1]
    normals = np.stack([np.cos(_ANGLES), -np.sin(_ANGLES)], axis=1)
    reaches = np.array([(points[:, 0] * u + points[:, 1] * v).max() for u, v in normals])
    reaches = np.minimum(reaches + _REACH_TEXELS / len(is_covered), np.maximum(normals, 0).sum(axis=1))
    sides = _choices(corners)
    pairs = np.stack([sides, np.roll(sides, -1, axis=1)], axis=2)
    polygons = np.linalg.solve(normals[pairs], reaches[pairs][..., None])[..., 0]
    u, v = polygons.transpose(2, 0, 1)
    areas = (np.roll(u, -1, axis=1) * v - u * np.roll(v, -1, axis=1)).sum(axis=1)
    is_inside = (np.abs(polygons - 0.5) <= 0.5 + 1e-9).all(axis=(1, 2))
    best = np.clip(polygons[np.argmin(np.where(is_inside, areas.round(9), np.inf))], 0, 1)
    return np.asarray(np.roll(best, -np.argmax(best[:, 1]), axis=0))


@functools.cache
def _choices(corners: int) -> Array:
    """Every set of directions whose sides close."""
    sides = np.array(list(itertools.combinations(range(_DIRECTIONS), corners)))
    gaps = (np.roll(sides, -1, axis=1) - sides) % _DIRECTIONS
    return np.asarray(sides[(gaps < _DIRECTIONS // 2).all(axis=1)])
