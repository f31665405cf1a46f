"""A road as it is seen from above: smoothed, clipped to the map, and cut into even steps."""

import numpy as np
from scipy.interpolate import CubicSpline

from polykiln.core.arrays import Array
from polykiln.core.terrain import Span

STEP = 3.0
# A chord strays from its bend by a centimetre or so, yet a point far off the map costs nothing.
_CURVE_STEP, _MOST_CURVE_STEPS = 1.0, 1024
_CORNER_STEPS = 12
_CORNER_RADIUS_IN_WIDTHS = 2.5
_SAME_PLACE = 0.01


def plans_of(points: Array, size: Span, *, width: float, is_spline: bool) -> list[Array]:
    """(n, 2) of x and z, for each stretch that lies on a map of that size."""
    points = np.asarray(points, np.float64).reshape(-1, 2)
    points = points[np.append(True, _lengths(points) > _SAME_PLACE)[: len(points)]]
    if len(points) > 2:
        points = _through(points) if is_spline else _rounded(points, _CORNER_RADIUS_IN_WIDTHS * width)
    return [_evened(part) for part in _clipped(points, size) if _lengths(part).sum() > STEP / 2]


def distances_along(points: Array) -> Array:
    return np.append(0, np.cumsum(_lengths(points)))


def _lengths(points: Array) -> Array:
    return np.asarray(np.linalg.norm(np.diff(points, axis=0), axis=1))


def _through(points: Array) -> Array:
    """Centripetal knots keep the curve from looping where points are spaced unevenly."""
    lengths = _lengths(points)
    knots = np.append(0, np.cumsum(np.sqrt(lengths)))
    is_ring = len(points) > 3 and np.array_equal(points[0], points[-1])
    curve = CubicSpline(knots, points, bc_type="periodic" if is_ring else "natural")
    steps = np.append(0, np.cumsum(np.ceil(lengths / _CURVE_STEP).clip(1, _MOST_CURVE_STEPS)))
    return np.asarray(curve(np.interp(np.arange(steps[-1] + 1), steps, knots)))


def _rounded(points: Array, radius: float) -> Array:
    """Each corner becomes a parabola, which takes at most half of either side."""
    lengths = _lengths(points)
    ways = np.diff(points, axis=0) / lengths[:, None]
    turns = np.arccos(np.einsum("ij,ij->i", ways[:-1], ways[1:]).clip(-1, 1))
    cuts = np.minimum(radius * np.tan(np.minimum(turns, np.pi / 2) / 2), np.minimum(lengths[:-1], lengths[1:]) / 2)
    shares = np.linspace(0, 1, _CORNER_STEPS + 1)[:, None]
    bends = shares**2 * ways[1:, None] - (1 - shares) ** 2 * ways[:-1, None]
    corners = points[1:-1, None] + cuts[:, None, None] * bends
    return np.concatenate([points[:1], corners.reshape(-1, 2), points[-1:]])


def _clipped(points: Array, size: Span) -> list[Array]:
    starts, spans = points[:-1], np.diff(points, axis=0)
    is_between = (starts >= 0) & (starts <= size)
    with np.errstate(divide="ignore", invalid="ignore"):
        at_low, at_high = -starts / spans, (size - starts) / spans
    entries = np.where(spans == 0, np.where(is_between, 0, np.inf), np.minimum(at_low, at_high)).max(axis=1, initial=0)
    exits = np.where(spans == 0, 1, np.maximum(at_low, at_high)).min(axis=1, initial=1)
    kept = np.flatnonzero(entries <= exits)
    breaks = np.flatnonzero((np.diff(kept) > 1) | (exits[kept[:-1]] < 1)) + 1
    parts = []
    for run in np.split(kept, breaks) if len(kept) else ():
        first = starts[run[:1]] + entries[run[:1], None] * spans[run[:1]]
        parts.append(np.concatenate([first, starts[run] + exits[run, None] * spans[run]]).clip(0, size))
    return parts


def _evened(points: Array) -> Array:
    along = distances_along(points)
    wanted = np.linspace(0, along[-1], int(np.ceil(along[-1] / STEP)) + 1)
    return np.column_stack([np.interp(wanted, along, axis) for axis in points.T])
