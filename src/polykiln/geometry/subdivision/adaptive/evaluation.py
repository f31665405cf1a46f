"""The limit surface at any point of a face, from its plan. The GPU does the same."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, F32_3D, F64_2D, I32_1D, I32_2D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import INFINITELY_SHARP
from polykiln.core.parallel import run_ranges
from polykiln.core.plans import CAP, KIND_BITS, NODE, Plans

_KIND_MASK = (1 << KIND_BITS) - 1
_Four = tuple[float, float, float, float]


class _Tables(NamedTuple):
    face_plans: I32_1D
    turns: I32_1D
    ring_starts: I32_1D
    rings: I32_1D
    roots: I32_1D
    ring_sizes: I32_1D
    support_counts: I32_1D
    weight_starts: I32_1D
    weights: F32_1D
    nodes: I32_2D
    sharpness: F32_2D


def evaluate(plans: Plans, points: Array, faces: Array, uv: Array) -> tuple[F32_2D, F32_2D, F32_2D]:
    """Values, d/du and d/dv, a row for each of `faces` and `uv`. `points` has a row of any width for each vertex.

    Coordinates are the face's own, unturned. A hole gives zeros.
    """
    faces, uv = np.ascontiguousarray(faces, np.int32), np.ascontiguousarray(uv, np.float64)
    points = np.ascontiguousarray(points, np.float64)
    if uv.shape != (len(faces), 2) or faces.min(initial=0) < 0 or faces.max(initial=-1) >= len(plans.face_plans):
        raise ValueError("each point needs a face of the plans, and a pair of coordinates")
    if plans.rings.max(initial=-1) >= len(points):
        raise ValueError("the plans are of a cage with more vertices")
    tables = _Tables(*(np.ascontiguousarray(getattr(plans, name)) for name in _Tables._fields))
    counts = np.zeros(len(plans.face_plans), np.int64)
    counts[faces] = 1
    counts *= np.append(plans.support_counts, 0)[plans.face_plans]
    starts = np.concatenate([[0], np.cumsum(counts)])
    supports = np.zeros((starts[-1], points.shape[1]))
    run_ranges(_find_supports, len(counts), tables, points, starts, supports, grain=1024)
    results = np.zeros((3, len(faces), points.shape[1]), np.float32)
    run_ranges(_evaluate, len(faces), tables, points, starts, supports, faces, uv, results, grain=16_384)
    return results[0], results[1], results[2]


@kernel
def _find_supports(start: int, stop: int, tables: _Tables, points: F64_2D, starts: I64_1D, supports: F64_2D) -> None:
    """From the ring's first point, or the weights' rounding would grow with the distance from the origin."""
    for face in range(start, stop):
        plan, ring = tables.face_plans[face], tables.ring_starts[face]
        for support in range(starts[face + 1] - starts[face]):
            size = tables.ring_sizes[plan]
            row = tables.weight_starts[plan] + support * size
            for column in range(points.shape[1]):
                total = origin = points[tables.rings[ring], column]
                for slot in range(1, size):
                    total += tables.weights[row + slot] * (points[tables.rings[ring + slot], column] - origin)
                supports[starts[face] + support, column] = total


@inline
def _creased_curve(points: _Four, first: float, last: float, t: float) -> tuple[float, float]:
    """The value and slope between the middle two points, whose sharpness is `first` and `last`."""
    before, start, end, after = points
    if first >= INFINITELY_SHARP:
        before, first = 2 * start - end, 0.0
    if last >= INFINITELY_SHARP:
        after, last = 2 * end - start, 0.0
    scale = 1.0
    while first > 0 or last > 0:
        middle = (start + end) / 2
        new_start = start + (1 - min(first, 1.0)) * (before - 2 * start + end) / 8
        new_end = end + (1 - min(last, 1.0)) * (start - 2 * end + after) / 8
        if t < 0.5:
            before, start, end, after = (before + start) / 2, new_start, middle, new_end
            first, last, t = max(first - 1, 0.0), 0.0, 2 * t
        else:
            before, start, end, after = new_start, middle, new_end, (end + after) / 2
            first, last, t = 0.0, max(last - 1, 0.0), 2 * t - 1
        scale *= 2
    linear, square = (end - before) / 2, (before + end) / 2 - start
    cube = (after - before) / 6 + (start - end) / 2
    return start + square / 3 + t * (linear + t * (square + t * cube)), scale * (
        linear + t * (2 * square + 3 * t * cube)
    )


@inline
def _spline_basis(first: float, last: float, t: float) -> tuple[_Four, _Four]:
    before = _creased_curve((1.0, 0.0, 0.0, 0.0), first, last, t)
    start = _creased_curve((0.0, 1.0, 0.0, 0.0), first, last, t)
    after = _creased_curve((0.0, 0.0, 0.0, 1.0), first, last, t)
    return (
        (before[0], start[0], 1 - before[0] - start[0] - after[0], after[0]),
        (before[1], start[1], -before[1] - start[1] - after[1], after[1]),
    )


@inline
def _bezier_basis(t: float) -> tuple[_Four, _Four]:
    rest = 1 - t
    return (
        (rest * rest * rest, 3 * t * rest * rest, 3 * t * t * rest, t * t * t),
        (-3 * rest * rest, 3 * rest * (rest - 2 * t), 3 * t * (2 * rest - t), 3 * t * t),
    )


@kernel
def _evaluate(
    start: int,
    stop: int,
    tables: _Tables,
    points: F64_2D,
    starts: I64_1D,
    supports: F64_2D,
    faces: I32_1D,
    uv: F64_2D,
    results: F32_3D,
) -> None:
    for sample in range(start, stop):
        face = faces[sample]
        plan = tables.face_plans[face]
        if plan < 0:
            continue
        u, v = uv[sample, 0], uv[sample, 1]
        for _ in range(tables.turns[face]):
            u, v = v, 1 - u
        code, scale, first, stride = tables.roots[plan], 1.0, 0, 0
        while code & _KIND_MASK == NODE:
            right, up = int(u >= 0.5), int(v >= 0.5)
            first, stride = tables.nodes[code >> KIND_BITS, 4] + right + 5 * up, 5
            code = tables.nodes[code >> KIND_BITS, right + 2 * up]
            u, v, scale = 2 * u - right, 2 * v - up, 2 * scale
        index = code >> KIND_BITS
        if code & _KIND_MASK == CAP:
            first, stride = index, 4
            along, up_along = _bezier_basis(u), _bezier_basis(v)
        else:
            along = _spline_basis(np.float64(tables.sharpness[index, 0]), np.float64(tables.sharpness[index, 1]), u)
            up_along = _spline_basis(np.float64(tables.sharpness[index, 2]), np.float64(tables.sharpness[index, 3]), v)
        first += starts[face] if stride else tables.ring_starts[face]
        for column in range(points.shape[1]):
            value = by_u = by_v = 0.0
            for row in range(4):
                row_value = row_slope = 0.0
                for slot in range(4):
                    if stride:
                        point = supports[first + stride * row + slot, column]
                    else:
                        point = points[tables.rings[first + 4 * row + slot], column]
                    row_value += along[0][slot] * point
                    row_slope += along[1][slot] * point
                value += up_along[0][row] * row_value
                by_u += up_along[0][row] * row_slope
                by_v += up_along[1][row] * row_value
            for _ in range(tables.turns[face]):
                by_u, by_v = -by_v, by_u
            results[0, sample, column] = value
            results[1, sample, column] = scale * by_u
            results[2, sample, column] = scale * by_v
