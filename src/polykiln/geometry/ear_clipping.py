"""Splits one polygon by ear clipping (Held 2001, "FIST")."""

import math
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import F64_1D, I32_1D, Array
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import area_normal, load

# Each round asks less of an ear, so that even an outline that crosses itself gives corners - 2 triangles.
PROPER_EARS, FLAT_EARS, ANY_CORNER = 0, 1, 2


class Outline(NamedTuple):
    """Scratch for one polygon, flattened so that it winds counter-clockwise."""

    x: F64_1D
    y: F64_1D
    before: I32_1D
    after: I32_1D
    queue: I32_1D  # corners to try as ears
    ticket: I32_1D  # a corner's latest place in the queue; -1 once clipped
    first_in_cell: I32_1D  # a grid over the corners that are not convex: only those can block an ear
    next_in_cell: I32_1D


def empty_outline(most_corners: int) -> Outline:
    # The queue takes every corner in each of three rounds, and two neighbours for each ear.
    links = (np.empty(most_corners * size, np.int32) for size in (1, 1, 5, 1, 1, 1))
    return Outline(np.empty(most_corners), np.empty(most_corners), *links)


@inline
def put_triangle(picks: Array, row: int, a: Any, b: Any, c: Any) -> None:
    picks[row, 0], picks[row, 1], picks[row, 2] = a, b, c


@inline
def flatten_outline(positions: Array, corners: Array, start: Any, count: int, outline: Outline) -> None:
    """Drop the axis that the polygon faces most. Unlike a rotation, that keeps collinear corners collinear."""
    anchor = load(positions, corners[start])
    x = y = z = 0.0
    for corner in range(start + 1, start + count - 1):
        normal = area_normal(anchor, load(positions, corners[corner]), load(positions, corners[corner + 1]))
        x, y, z = x + normal[0], y + normal[1], z + normal[2]
    across, up, facing = 0, 1, z
    if abs(x) > abs(facing):
        across, up, facing = 1, 2, x
    if abs(y) > abs(facing):
        across, up, facing = 2, 0, y
    for corner in range(count):
        outline.x[corner] = positions[corners[start + corner], across] * math.copysign(1.0, facing)
        outline.y[corner] = positions[corners[start + corner], up]
        outline.before[corner] = (corner + count - 1) % count
        outline.after[corner] = (corner + 1) % count
        outline.ticket[corner] = 0
        outline.first_in_cell[corner] = -1


@inline
def _turn(x: Array, y: Array, a: int, b: int, c: int) -> Any:
    return (x[b] - x[a]) * (y[c] - y[a]) - (y[b] - y[a]) * (x[c] - x[a])


@inline
def _coincide(x: Array, y: Array, a: int, b: int) -> Any:
    return (x[a] == x[b]) & (y[a] == y[b])


@inline
def _cell(value: float, axis: tuple[float, float, int]) -> int:
    low, high, cells = axis
    place = (value - low) / (high - low) * cells
    return int(min(place, cells - 1.0)) if place > 0.0 else 0  # NaN gives 0


@inline
def clip_ears(outline: Outline, count: int, start: Any, picks: Array, row: int) -> None:
    x, y, before, after, queue, ticket, first_in_cell, next_in_cell = outline
    left, right, bottom, top, concave = math.inf, -math.inf, math.inf, -math.inf, 0
    for corner in range(count):
        left, right, bottom, top = (
            min(left, x[corner]),
            max(right, x[corner]),
            min(bottom, y[corner]),
            max(top, y[corner]),
        )
        concave += _turn(x, y, before[corner], corner, after[corner]) <= 0.0
    side = max(int(math.sqrt(concave)), 1)
    columns, rows = (left, right, side), (bottom, top, side)
    for corner in range(count):
        if _turn(x, y, before[corner], corner, after[corner]) <= 0.0:
            cell = _cell(y[corner], rows) * side + _cell(x[corner], columns)
            next_in_cell[corner], first_in_cell[cell] = first_in_cell[cell], corner

    last_row, head, tail = row + count - 2, 0, 0
    for demand in range(ANY_CORNER + 1):
        for corner in range(count):
            if ticket[corner] >= 0:
                queue[tail], ticket[corner] = corner, tail
                tail += 1
        while head < tail and row < last_row:
            tip = queue[head]
            head += 1
            if ticket[tip] == head - 1 and (demand == ANY_CORNER or _is_ear(outline, tip, demand, columns, rows)):
                a, c = before[tip], after[tip]
                put_triangle(picks, row, start + a, start + tip, start + c)
                after[a], before[c], ticket[tip] = c, a, -1
                # The neighbours wait at the back, which gives rings of broad triangles and not a fan of slivers.
                queue[tail], ticket[a], queue[tail + 1], ticket[c] = a, tail, c, tail + 1
                row, tail = row + 1, tail + 2


@inline
def _is_ear(outline: Outline, b: int, demand: int, columns: Any, rows: Any) -> bool:
    x, y, before, after, _, ticket, first_in_cell, next_in_cell = outline
    a, c = before[b], after[b]
    turn = _turn(x, y, a, b, c)
    if not turn > 0.0:
        return bool(turn == 0.0) & ((demand == FLAT_EARS) | bool(_coincide(x, y, a, b) | _coincide(x, y, a, c)))
    for row in range(_cell(min(y[a], y[b], y[c]), rows), _cell(max(y[a], y[b], y[c]), rows) + 1):
        for column in range(_cell(min(x[a], x[b], x[c]), columns), _cell(max(x[a], x[b], x[c]), columns) + 1):
            other = first_in_cell[row * rows[2] + column]
            while other >= 0:
                if ticket[other] >= 0:
                    depth = min(_turn(x, y, a, b, other), _turn(x, y, b, c, other), _turn(x, y, c, a, other))
                    # The two sides of a bridge to a hole share their ends, which block nothing.
                    shared = _coincide(x, y, other, a) | _coincide(x, y, other, b) | _coincide(x, y, other, c)
                    if not shared and (depth > 0.0 or (depth == 0.0 and demand == PROPER_EARS)):
                        return False
                other = next_in_cell[other]
    return True
