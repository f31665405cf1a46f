"""Shapes and free space as spans on rows: discrete upwards, exact sideways. A row is one unit high."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.compiler.unwrap.plane import C128_1D
from polykiln.core.arrays import F64_1D, F64_2D, I64_1D
from polykiln.core.kernels import inline

# Spans that were slid into contact still fit after rounding.
SLACK = 1e-9


class Shape(NamedTuple):
    """Spans that cover a chart and its margin, and the scratch space for finding them."""

    rows: I64_1D
    lefts: F64_1D
    rights: F64_1D
    row_firsts: I64_1D  # per row: the first of its strokes, which are linked from left to right
    stroke_nexts: I64_1D
    stroke_windings: I64_1D
    stroke_lefts: F64_1D
    stroke_rights: F64_1D


class Space(NamedTuple):
    """The free spans of each row of a square, from left to right."""

    counts: I64_1D
    lefts: F64_2D
    rights: F64_2D


def empty_shape(rows: int, strokes: int) -> Shape:
    integers, reals = np.empty((3, strokes), np.int64), np.empty((4, strokes))
    return Shape(
        integers[0], reals[0], reals[1], np.empty(rows, np.int64), integers[1], integers[2], reals[2], reals[3]
    )


def empty_space(rows: int, spans_per_row: int) -> Space:
    lefts, rights = np.empty((2, rows, spans_per_row))
    lefts[:, 0], rights[:, 0] = 0.0, rows
    return Space(np.ones(rows, np.int64), lefts, rights)


@inline
def trace(tails: C128_1D, heads: C128_1D, turn: complex, shift: complex, margin: float, rows: int, shape: Shape) -> int:
    """Cover the placed outline, grown by a square margin, with spans. Returns their number.

    Each edge leaves a stroke on each row that it comes near. What lies between strokes is inside if the edges to its
    left wind around it.
    """
    for row in range(rows):
        shape.row_firsts[row] = -1
    strokes = 0
    for edge in range(len(tails)):
        tail, head = tails[edge] * turn + shift, heads[edge] * turn + shift
        low, high = (tail, head) if tail.imag < head.imag else (head, tail)
        per_row = 1.0 / (high.imag - low.imag + 1e-300)
        for row in range(max(int(low.imag - margin), 0), min(int(high.imag + margin) + 1, rows)):
            enter = low.real + (high.real - low.real) * min(max((row - margin - low.imag) * per_row, 0.0), 1.0)
            leave = high.real - (high.real - low.real) * min(max((high.imag - row - 1 - margin) * per_row, 0.0), 1.0)
            left = min(enter, leave) - margin
            before, after = -1, shape.row_firsts[row]
            while after >= 0 and shape.stroke_lefts[after] < left:
                before, after = after, shape.stroke_nexts[after]
            if before < 0:
                shape.row_firsts[row] = strokes
            else:
                shape.stroke_nexts[before] = strokes
            shape.stroke_nexts[strokes] = after
            shape.stroke_lefts[strokes], shape.stroke_rights[strokes] = left, max(enter, leave) + margin
            shape.stroke_windings[strokes] = int(tail.imag > row + 0.5) - int(head.imag > row + 0.5)
            strokes += 1
    count = 0
    for row in range(rows):
        stroke, winding, right = shape.row_firsts[row], 0, -math.inf
        while stroke >= 0:
            if winding == 0 and shape.stroke_lefts[stroke] > right:
                shape.rows[count], shape.lefts[count] = row, shape.stroke_lefts[stroke]
                count += 1
            shape.rights[count - 1] = right = max(right, shape.stroke_rights[stroke])
            winding += shape.stroke_windings[stroke]
            stroke = shape.stroke_nexts[stroke]
    return count


@inline
def turn_over(shape: Shape, count: int, rows: int) -> float:
    """Give the spans half a turn within their box, which is quicker than tracing again. Returns the box's width."""
    width = 0.0
    for span in range(count):
        width = max(width, shape.rights[span])
    for span in range((count + 1) // 2):
        other = count - 1 - span
        row, left, right = shape.rows[span], shape.lefts[span], shape.rights[span]
        other_row, other_left, other_right = shape.rows[other], shape.lefts[other], shape.rights[other]
        shape.rows[span], shape.rows[other] = rows - 1 - other_row, rows - 1 - row
        shape.lefts[span], shape.lefts[other] = width - other_right, width - right
        shape.rights[span], shape.rights[other] = width - other_left, width - left
    return width


@inline
def _first_reaching(space: Space, row: int, x: float) -> int:
    """The row's first free span that ends at or beyond `x`."""
    low, high = 0, space.counts[row]
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if space.rights[row, middle] < x else (low, middle)
    return low


@inline
def slide(shape: Shape, count: int, step: int, floor: int, span: int, space: Space) -> tuple[float, int]:
    """How far right the shape first fits on row `floor`, or -1; and the span that stopped it last.

    Spans are tried from `span` on, `step` apart, so that a misfit shows early.
    """
    x, fitting, blocker = 0.0, 0, span
    while fitting < count:
        row, left, right = floor + shape.rows[span], shape.lefts[span] + x, shape.rights[span] + x
        gap, gaps = _first_reaching(space, row, right - SLACK), space.counts[row]
        while gap < gaps and space.rights[row, gap] + SLACK < right + max(space.lefts[row, gap] - left, 0.0):
            gap += 1
        if gap == gaps:
            return -1.0, span
        if space.lefts[row, gap] > left + SLACK:
            x, fitting, blocker = x + space.lefts[row, gap] - left, 0, span
        fitting += 1
        span += step if span + step < count else step - count
    return x, blocker


@inline
def occupy(shape: Shape, count: int, floor: int, x: float, narrowest: float, space: Space) -> None:
    """Take the shape's spans out of the free ones, and forget what is left of them below `narrowest`."""
    lefts, rights = space.lefts, space.rights
    for span in range(count):
        row, left, right = floor + shape.rows[span], shape.lefts[span] + x, shape.rights[span] + x
        gap, gaps = _first_reaching(space, row, right - 2 * SLACK), space.counts[row]
        keeps_left = left - lefts[row, gap] >= narrowest
        if rights[row, gap] - right >= narrowest or (span + 1 < count and shape.rows[span + 1] == shape.rows[span]):
            if keeps_left and gaps < lefts.shape[1]:
                for moved in range(gaps, gap, -1):
                    lefts[row, moved], rights[row, moved] = lefts[row, moved - 1], rights[row, moved - 1]
                rights[row, gap], space.counts[row] = left, gaps + 1
                gap += 1
            lefts[row, gap] = right
        elif keeps_left:
            rights[row, gap] = left
        else:
            for moved in range(gap + 1, gaps):
                lefts[row, moved - 1], rights[row, moved - 1] = lefts[row, moved], rights[row, moved]
            space.counts[row] = gaps - 1
