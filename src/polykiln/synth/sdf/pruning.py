"""Shortens a tape for one ball of space, after Keeter 2020 and Barbier et al. 2025.

A pass up the expression bounds every value within the ball. A pass down it hands each operand a window, outside which
its value cannot matter, and drops those that lie outside. Within the root's window, the short tape gives the same bits.
"""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, I32_1D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.vectors import Vector
from polykiln.synth.sdf import formulas
from polykiln.synth.sdf.program import (
    BLEND,
    CLOSE,
    DEPTH,
    EDGE,
    EMBOSS,
    GAIN,
    HOLLOW,
    INNER_SIGN,
    LATHE,
    NEGATE,
    NOISE,
    OUTER_SIGN,
    PAINT,
    SPARE_NEGATE,
    TAKES_COLOR,
    UNION,
    Program,
    Tapes,
    matrix_of,
    sizes_of,
    to_local,
)
from polykiln.synth.sdf.spans import Span, changed_span, joined_span, shape_span, signed


class Demand(NamedTuple):
    """What must stay true, in the field's units."""

    radius: float  # of each ball
    window: float  # values up to this far from zero
    color_blur: float  # the least width over which colours blend; 0 if no colours are wanted


class _Scratch(NamedTuple):
    spans: F64_2D  # for each step, the least and the most of the value that it leaves
    firsts: I32_1D  # for each step, where the expression that it ends begins
    windows: F64_2D  # a stack of expressions that are still to be written, and their windows
    ends: I32_1D


def pruned(
    program: Program, tapes: Tapes, parents: I64_1D, centers: F64_2D, demand: Demand
) -> tuple[Tapes, Array, Array]:
    """Tapes for the balls that the surface may pass through, which balls those are, and which lie wholly inside."""
    lengths = tapes.starts[parents + 1] - tapes.starts[parents]
    longest = int(lengths.max(initial=0)) + 1
    scratch = _Scratch(
        np.empty((longest, 2)), np.empty(longest, np.int32), np.empty((longest, 2)), np.empty(longest, np.int32)
    )
    short = Tapes(np.zeros(len(parents) + 1, np.int64), np.empty(lengths.sum(), np.int32))
    highs = np.empty(len(parents))
    _prune(program, tapes, parents, centers, demand, scratch, short, highs)
    is_kept = np.diff(short.starts) > 0
    return Tapes(short.starts[np.r_[True, is_kept]], short.steps[: short.starts[-1]].copy()), is_kept, highs < 0


@kernel
def _prune(
    program: Program,
    tapes: Tapes,
    parents: I64_1D,
    centers: F64_2D,
    demand: Demand,
    scratch: _Scratch,
    short: Tapes,
    highs: F64_1D,
) -> None:
    for ball in range(len(parents)):
        tape = tapes.steps[tapes.starts[parents[ball]] : tapes.starts[parents[ball] + 1]]
        _bound(program, tape, (centers[ball, 0], centers[ball, 1], centers[ball, 2]), demand.radius, scratch)
        low, highs[ball] = _span(scratch, len(tape) - 1, 1.0)
        kept, count = short.steps[short.starts[ball] :], 0
        if low <= 0.0 <= highs[ball]:
            count = _write_backwards(program, tape, demand, scratch, kept)
        for at in range(count // 2):
            kept[at], kept[count - 1 - at] = kept[count - 1 - at], kept[at]
        short.starts[ball + 1] = short.starts[ball] + count


@inline
def _span(scratch: _Scratch, at: int, sign: float) -> Span:
    return signed((scratch.spans[at, 0], scratch.spans[at, 1]), sign)


@inline
def _bound(program: Program, tape: Array, center: Vector, radius: float, scratch: _Scratch) -> None:
    point, nearest, opened = center, 0.0, 0
    for at in range(len(tape)):
        kind, row = program.kinds[tape[at]], program.rows[tape[at]]
        first, span = at, (0.0, 0.0)
        if kind < EDGE:
            point = to_local(matrix_of(row), center[0], center[1], center[2])
            if kind < LATHE:
                span = shape_span(kind, row, point, radius)
            else:
                point = (formulas.from_axis(point) if kind == LATHE else point[0]), point[1], point[2]
                nearest, opened = np.inf, at
        elif kind == EDGE:
            square = formulas.signed_square(formulas.edge_of(row), point[0], point[1])
            nearest = square if abs(square) < abs(nearest) else nearest
            span = math.sqrt(abs(square)), 0.0
        elif kind == CLOSE:
            value = row[GAIN] * formulas.closed(nearest, point[2], sizes_of(row))
            first, span = opened, (value - radius, value + radius)
            # The opening step has no value, so it holds how far away an edge may be and still come nearest.
            scratch.spans[opened, 0] = math.sqrt(abs(nearest)) + 2.0 * radius / row[GAIN]
        elif kind <= NEGATE:
            first, span = scratch.firsts[at - 1], changed_span(kind, row, _span(scratch, at - 1, 1.0), center, radius)
        else:
            left = scratch.firsts[at - 1] - 1
            first = scratch.firsts[left]
            span = joined_span(
                kind, row, _span(scratch, left, row[OUTER_SIGN]), _span(scratch, at - 1, row[INNER_SIGN])
            )
        scratch.firsts[at] = first
        scratch.spans[at, 0], scratch.spans[at, 1] = span


@inline
def _write_backwards(program: Program, tape: Array, demand: Demand, scratch: _Scratch, kept: Array) -> int:
    count, waiting = 0, _push(scratch, 0, len(tape) - 1, (-demand.window, demand.window))
    while waiting > 0:
        waiting -= 1
        at, window = scratch.ends[waiting], (scratch.windows[waiting, 0], scratch.windows[waiting, 1])
        step = tape[at]
        kind, row = program.kinds[step], program.rows[step]
        if kind >= UNION:
            left = scratch.firsts[at - 1] - 1
            needs_left, needs_right, left_window, right_window = _needs(
                kind, row, scratch, left, at - 1, window, demand
            )
            if needs_left:
                waiting = _push(scratch, waiting, left, left_window)
            if needs_right:
                waiting = _push(scratch, waiting, at - 1, right_window)
            if not (needs_left and needs_right):
                step = SPARE_NEGATE if needs_right and row[OUTER_SIGN] != row[INNER_SIGN] else -1
        elif kind >= NOISE:
            waiting = _push(scratch, waiting, at - 1, _window_before(kind, row, window))
            if kind == NOISE and row[DEPTH] == 0.0 and demand.color_blur == 0.0:
                step = -1
        if step >= 0:
            kept[count] = step
            count += 1
        if kind == CLOSE:
            opened = scratch.firsts[at]
            for edge in range(at - 1, opened - 1, -1):
                if scratch.spans[edge, 0] <= scratch.spans[opened, 0]:
                    kept[count] = tape[edge]
                    count += 1
    return count


@inline
def _push(scratch: _Scratch, waiting: int, end: int, window: Span) -> int:
    scratch.ends[waiting], scratch.windows[waiting, 0], scratch.windows[waiting, 1] = end, window[0], window[1]
    return waiting + 1


@inline
def _window_before(kind: int, row: Array, window: Span) -> Span:
    depth = abs(row[DEPTH])
    if kind == HOLLOW:
        return -max(window[1], 0.0) - depth, max(window[1], 0.0)
    return (window[0] - depth, window[1] + depth) if kind == NOISE else signed(window, -1.0)


@inline
def _needs(
    kind: int, row: Array, scratch: _Scratch, left_end: int, right_end: int, window: Span, demand: Demand
) -> tuple[bool, bool, Span, Span]:
    """Whether a join needs its left and its right operand, and their windows."""
    outer, inner, paints = row[OUTER_SIGN], row[INNER_SIGN], demand.color_blur > 0.0
    left, right = _span(scratch, left_end, outer), _span(scratch, right_end, inner)
    blend = max(row[BLEND], demand.color_blur)
    if kind == PAINT:
        return True, paints and right[0] < blend, window, (-np.inf, blend)
    floor, ceiling = signed(window, outer)
    left_ceiling, right_ceiling = min(ceiling, right[1]) + blend, min(ceiling, left[1]) + blend
    if right[0] >= right_ceiling:
        return True, False, window, window
    if kind == EMBOSS:
        floor, left_ceiling, right_ceiling = floor - blend, ceiling + row[DEPTH] + blend, right_ceiling + blend
    else:
        # Or every join of a long chain would widen the window by its whole blend.
        gap = min(max(right[0] - ceiling, 0.0), blend)
        left_ceiling = min(left_ceiling, ceiling + (math.sqrt(blend) - math.sqrt(gap)) ** 2)
    if paints and not row[TAKES_COLOR]:
        left_ceiling = np.inf  # the cut shows the colour of what it cuts, however deep
    needs_left = kind == EMBOSS or left[0] < left_ceiling
    right_floor = -np.inf if paints and kind == EMBOSS else floor  # as with paint, its colour shows from deep inside
    return needs_left, True, signed((floor, left_ceiling), outer), signed((right_floor, right_ceiling), inner)
