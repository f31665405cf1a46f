"""The Bézier patch that ends a quadtree, in a cell with one irregular corner whose quarter there is like itself.

Everything is a stencil: a row of weights on the cell's ring.
"""

import functools
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.mesh import INFINITELY_SHARP

# The limit is ring within ring of splines. A cap is fitted and judged at these points of each, in eighths of its side.
_OUTER_SAMPLES = tuple((u, v) for u in (0, 2, 4, 6) for v in (0, 2, 4, 6) if max(u, v) >= 4)
_INNER_SAMPLES = ((4, 0), (4, 2), (4, 4), (2, 4), (0, 4))
_SAMPLES = (_OUTER_SAMPLES, _OUTER_SAMPLES, _INNER_SAMPLES, _INNER_SAMPLES, _INNER_SAMPLES)
ERROR_COUNT = sum(map(len, _SAMPLES))
# Steps that take the rules' tangents to the exact ones, which differ where a crease ends.
_TANGENT_STEPS = 48
# Steps that take a flat ring near enough to the characteristic map for a fit.
_MAP_STEPS = 6
# Below valence 4 the true derivatives vanish. A cap's are at least this share of its sides' lengths.
_LEAST_SPEED = 0.25
# Edges that leave a vertex at a smaller sine than this give no normal, so they are turned towards the face's middle.
_LEAST_SINE, _TILT = 1e-3, 0.25


class Cap(NamedTuple):
    points: Array  # 16 stencils
    errors: Array  # the cap less the limit, at the samples


def fit_cap(step: Array, grid: Array, sharpness: Array, quarter: int, tangents: Array) -> Cap:
    """`step` gives the ring of the irregular `quarter`, and `grid` the 25 points of the other three.

    `sharpness` has a row for each quarter. `tangents` are two stencils that span the corner's tangent plane.
    """
    size = len(step)
    # Mirrored, so that the irregular corner is the origin.
    mirror = (slice(None, None, -1 if quarter & 2 else 1), slice(None, None, -1 if quarter & 1 else 1))
    splines = {
        (right, up): _as_bezier(grid.reshape(5, 5, size), (right + 2 * up) ^ quarter, sharpness)[mirror]
        for right, up in ((1, 0), (0, 1), (1, 1))
    }
    points = np.zeros((4, 4, size))
    # The far sides are single cubics, so the far corners' own derivatives join the cap smoothly to its neighbours.
    doubled = {0: np.array([[1.0, 0, 0, 0], [-1, 2, 0, 0]]), 1: np.array([[0, 0, 2.0, -1], [0, 0, 0, 1]])}
    for (right, up), spline in splines.items():
        points[2 * up : 2 * up + 2, 2 * right : 2 * right + 2] = _product(doubled[up], doubled[right], spline)
    points[:2, :2] = _limit_stencil(step)
    basis, in_splines = _sampling()
    limits, patches = [], np.concatenate([spline.reshape(16, size) for spline in splines.values()])
    for samples in in_splines:
        limits.append(samples @ patches)
        patches = patches @ step
    limit = np.concatenate(limits)

    def best_offset(slot: int, samples: Array | slice) -> Array:
        share = basis[samples, slot]
        offset: Array = share @ (limit - basis @ points.reshape(16, size))[samples] / (share @ share)
        return offset

    # A side is fitted to its own curve alone, so that the face across it finds the same.
    edges = np.stack([best_offset(1, basis[:, 4] == 0), best_offset(4, basis[:, 1] == 0)])
    is_pinned = points[0, 0].max() > 1 - 1e-6
    if not is_pinned:
        edges = _in_tangent_plane(edges, points[(0, 3, 3), (3, 0, 3)] - points[0, 0], step, tangents)
    points[0, 1] += edges[0]
    points[1, 0] += edges[1]
    points[1, 1] += best_offset(5, slice(None))
    return Cap(points[mirror].reshape(16, size), basis @ points.reshape(16, size) - limit)


def _product(by_v: Array, by_u: Array, points: Array) -> Array:
    product: Array = by_u @ np.tensordot(by_v, points, 1)
    return product


def _as_bezier(grid: Array, quarter: int, sharpness: Array) -> Array:
    up, right = divmod(quarter, 2)
    by_u, by_v = (_bezier_from_spline(*ends) for ends in (sharpness[quarter] >= INFINITELY_SHARP).reshape(2, 2))
    return _product(by_v, by_u, grid[up : up + 4, right : right + 4])


@functools.cache
def _bezier_from_spline(is_first_sharp: bool, is_last_sharp: bool) -> Array:
    first, last = ([0, 6, 0, 0] if is_sharp else [1, 4, 1, 0] for is_sharp in (is_first_sharp, is_last_sharp))
    matrix: Array = np.array([first, [0, 4, 2, 0], [0, 2, 4, 0], last[::-1]]) / 6
    return matrix


def _bezier_basis(uv: Array) -> Array:
    powers = np.arange(4)
    along = np.array([1, 3, 3, 1]) * uv[..., None] ** powers * (1 - uv[..., None]) ** powers[::-1]
    basis: Array = (along[:, 1, :, None] * along[:, 0, None, :]).reshape(-1, 16)
    return basis


@functools.cache
def _sampling() -> tuple[Array, list[Array]]:
    """The cap's basis at every sample; and for each ring, its samples as weights on its three Bézier patches."""
    in_cap, in_splines = [], []
    for depth, eighths in enumerate(_SAMPLES):
        uv = np.array(eighths) / 8
        halves = (uv >= 0.5).astype(int)
        weights = np.zeros((len(uv), 3, 16))
        weights[np.arange(len(uv)), halves @ (1, 2) - 1] = _bezier_basis(2 * uv - halves)
        in_cap.append(_bezier_basis(uv / 2**depth))
        in_splines.append(weights.reshape(-1, 48))
    return np.concatenate(in_cap), in_splines


def _limit_stencil(step: Array) -> Array:
    """The one that a step leaves as it is, and that sums to one."""
    return np.linalg.solve(np.eye(len(step)) - step.T + 1, np.ones(len(step)))


def _in_tangent_plane(edges: Array, chords: Array, step: Array, tangents: Array) -> Array:
    """The stencils in the plane that agree with `edges` on the characteristic map.

    `chords` lead to the ends of those two edges, and to the far corner.
    """
    for _ in range(_TANGENT_STEPS):
        tangents = tangents @ step
        tangents -= tangents.mean(axis=1, keepdims=True)
        tangents[0] /= np.linalg.norm(tangents[0])
        tangents[1] -= (tangents[1] @ tangents[0]) * tangents[0]
        tangents[1] /= np.linalg.norm(tangents[1])
    flat = tangents.T
    for _ in range(_MAP_STEPS):
        flat = step @ flat
    flat = flat @ np.linalg.inv(tangents @ flat)
    directions, sides = edges @ flat, chords[:2] @ flat / 3
    is_slow = np.vecdot(directions, sides) < _LEAST_SPEED * np.vecdot(sides, sides)
    directions[is_slow] = _LEAST_SPEED * sides[is_slow]
    if abs(np.linalg.det(directions)) < _LEAST_SINE * np.linalg.norm(directions, axis=1).prod():
        directions += _TILT / 3 * chords[2] @ flat
    in_plane: Array = directions @ tangents
    return in_plane
