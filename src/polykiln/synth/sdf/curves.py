"""Polylines from an author's points: splines through them, and the edges of outlines."""

from itertools import pairwise

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array

# Facets this shallow are lost in a normal map's rounding and in the grid.
_TURN_PER_PIECE = np.radians(3.0)
_LEAST_PIECES, _MOST_PIECES = 4, 32
_EDGES_AT_ONCE = 64


def spline_through(points: F64_2D) -> tuple[F64_2D, F64_1D]:
    """Points on a cubic spline, and how far through `points` each is. A point given twice is a corner."""
    from scipy.interpolate import CubicSpline

    gaps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    knots = np.r_[0, np.cumsum(gaps)]
    breaks = [0, *(np.flatnonzero(np.diff(knots) <= 0) + 1), len(points)]
    is_loop = len(breaks) == 2 and len(points) > 3 and np.array_equal(points[0], points[-1])
    curves, places = [], []
    for start, stop in pairwise(breaks):
        own = knots[start:stop]
        if len(own) < 3:
            curves.append(points[start:stop])
            places.append(np.arange(start, stop, dtype=np.float64))
            continue
        spline = CubicSpline(own, points[start:stop], bc_type="periodic" if is_loop else "natural")
        headings = _unit(spline(np.linspace(own[:-1], own[1:], 9), 1))
        turns = np.arccos(np.clip((headings[:-1] * headings[1:]).sum(axis=2), -1, 1)).sum(axis=0)
        pieces = np.clip(np.ceil(turns / _TURN_PER_PIECE), _LEAST_PIECES, _MOST_PIECES).astype(np.int64)
        at = np.concatenate([*(span + np.arange(count) / count for span, count in enumerate(pieces)), [len(pieces)]])
        curves.append(np.vstack([spline(np.interp(at[:-1], np.arange(len(own)), own)), points[stop - 1]]))
        places.append(start + at)
    return np.concatenate(curves), np.concatenate(places)


def radii_along(points: F64_2D, radii: tuple[float, ...], places: F64_1D, *, smooth: bool) -> Array:
    """`radii` has one for the whole stroke, one for each end, or one for each point."""
    numbers = np.arange(len(points))
    lengths = np.r_[0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))]
    along = np.interp(places, numbers, lengths)
    if len(radii) != len(points):
        return np.asarray(np.interp(along, [0, lengths[-1]], [radii[0], radii[-1]]))
    lengths, firsts = np.unique(lengths, return_index=True)
    if not smooth or len(lengths) < 3:
        return np.asarray(np.interp(places, numbers, radii))
    from scipy.interpolate import PchipInterpolator

    return np.asarray(PchipInterpolator(lengths, np.array(radii)[firsts])(along).clip(0))


def outline_edges(points: F64_2D, *, is_turned: bool) -> F64_2D:
    """Rows as `formulas.edge_of` reads them. An outline that `is_turned` has no edges on its axis, at x = 0."""
    points = points[(points != np.roll(points, -1, axis=0)).any(axis=1)]
    area = _cross(points - points[:1], np.roll(points, -1, axis=0) - points[:1]).sum()
    if _crosses_itself(points):
        raise ValueError(
            "its outline crosses itself. List the points in order round it, and add more where a smooth one overshoots."
        )
    if len(points) < 3 or abs(area) <= 1e-12 * np.ptp(points, axis=0).max() ** 2:
        raise ValueError("its points enclose no area.")
    points = points if area > 0 else points[::-1]
    runs = np.roll(points, -1, axis=0) - points
    outward = _unit(runs[:, ::-1] * [1, -1])
    is_real = ~(is_turned & (points[:, 0] == 0) & (runs[:, 0] == 0))
    # On the axis, an edge's neighbour is its own mirror image.
    before, after = (
        np.where(np.roll(is_real, shift)[:, None], np.roll(outward, shift, axis=0), outward * [-1, 1])
        for shift in (1, -1)
    )
    inverse = 1 / np.maximum((runs**2).sum(axis=1), 1e-300)
    rows: F64_2D = np.c_[points, runs, outward + before, outward + after, inverse][is_real]
    return rows


def _crosses_itself(points: F64_2D) -> bool:
    ends = np.roll(points, -1, axis=0)
    runs = ends - points
    # Points in a row are not exactly so.
    slack = -((1e-9 * np.abs(runs).max(initial=0) ** 2) ** 2)
    lows, highs = np.minimum(points, ends).T, np.maximum(points, ends).T
    for start in range(0, len(points), _EDGES_AT_ONCE):
        some = slice(start, start + _EDGES_AT_ONCE)
        low, high = lows[:, some].min(axis=1, keepdims=True), highs[:, some].max(axis=1, keepdims=True)
        near = start + np.flatnonzero(((lows[:, start:] <= high) & (highs[:, start:] >= low)).all(axis=0))
        a, b, run, c, d = points[some, None], ends[some, None], runs[some, None], points[near], ends[near]
        straddled = _cross(run, c - a) * _cross(run, d - a) < slack
        if (straddled & (_cross(d - c, a - c) * _cross(d - c, b - c) < slack)).any():
            return True
    return False


def _cross(a: Array, b: Array) -> Array:
    area: Array = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    return area


def _unit(vectors: Array) -> Array:
    units: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)
    return units
