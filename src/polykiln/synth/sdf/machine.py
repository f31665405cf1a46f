"""Runs one tape on a batch of points. Each instruction loops over them, which the compiler turns into vector code."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_2D, F64_3D, Array
from polykiln.core.kernels import inline
from polykiln.synth.noise.fractal import NOISE_ROW, TABLE_ROWS, fill_fractal
from polykiln.synth.sdf import formulas
from polykiln.synth.sdf.program import (
    BLEND,
    BOX,
    CLOSE,
    COLOR,
    CYLINDER,
    DEPTH,
    EDGE,
    ELLIPSOID,
    EMBOSS,
    EXTRUSION,
    GAIN,
    HOLLOW,
    INNER_SIGN,
    LATHE,
    NEGATE,
    NOISE,
    OUTER_SIGN,
    PAINT,
    SIZES,
    SPHERE,
    TAKES_COLOR,
    TORUS,
    UNION,
    Program,
    matrix_of,
    sizes_of,
    to_local,
)

# Small enough that the stack stays in the first cache.
BATCH = 384


class Scratch(NamedTuple):
    points: F64_2D
    local: F64_2D  # three coordinates in an outline's or a noise's space, and values there
    stack: F64_2D
    colors: F64_3D


def scratch_for(program: Program) -> Scratch:
    shapes = (3,), (TABLE_ROWS,), (program.stack_depth,), (program.stack_depth, 3)
    return Scratch(*(np.empty((*shape, BATCH)) for shape in shapes))


@inline
def run_tape(program: Program, tape: Array, scratch: Scratch, count: int, cell: float, paints: bool) -> None:
    top = -1
    for place in range(len(tape)):
        kind, row = program.kinds[tape[place]], program.rows[tape[place]]
        if kind == NOISE and place + 1 < len(tape) and program.kinds[tape[place + 1]] == UNION:
            margin = abs(row[DEPTH]) + (cell if paints else 1e-6 * cell)
            if _is_outweighed(program.rows[tape[place + 1]], margin, scratch, top, count):
                continue
        if kind < LATHE or kind == CLOSE:
            top += 1
            _shape(kind, row, scratch, count, scratch.stack[top])
            for channel in range(3 if paints else 0):
                colors, color = scratch.colors[top, channel], row[COLOR + channel]
                for at in range(count):
                    colors[at] = color
        elif kind == EDGE:
            _edge(row, scratch.local, count)
        elif kind <= NOISE:
            _localize(kind, row, scratch, count)
            if kind == NOISE:
                _roughen(row, scratch, top, count, paints)
        elif kind <= NEGATE:
            values, wall = scratch.stack[top], row[DEPTH]
            for at in range(count):
                values[at] = formulas.hollowed(values[at], wall) if kind == HOLLOW else -values[at]
        else:
            top -= 1
            _join(kind, row, scratch, top, count, cell, paints)


@inline
def _is_outweighed(union: Array, margin: float, scratch: Scratch, top: int, count: int) -> bool:
    """Whether the union would take its left side at every point, even if the right moved by `margin`."""
    lefts, rights, outer, inner = scratch.stack[top - 1], scratch.stack[top], union[OUTER_SIGN], union[INNER_SIGN]
    near, reach = 0, union[BLEND] + margin
    for at in range(count):
        near += inner * rights[at] - outer * lefts[at] < reach
    return near == 0


@inline
def _shape(kind: int, row: Array, scratch: Scratch, count: int, values: Array) -> None:
    matrix, sizes, gain = matrix_of(row), sizes_of(row), row[GAIN]
    xs, ys, zs = scratch.points[0], scratch.points[1], scratch.points[2]
    if kind == SPHERE:
        for at in range(count):
            values[at] = gain * formulas.sphere(to_local(matrix, xs[at], ys[at], zs[at]), sizes)
    elif kind == ELLIPSOID:
        for at in range(count):
            values[at] = formulas.ellipsoid(to_local(matrix, xs[at], ys[at], zs[at]), sizes)
    elif kind == BOX:
        for at in range(count):
            values[at] = gain * formulas.box(to_local(matrix, xs[at], ys[at], zs[at]), sizes)
    elif kind == CYLINDER:
        for at in range(count):
            values[at] = gain * formulas.cylinder(to_local(matrix, xs[at], ys[at], zs[at]), sizes)
    elif kind == TORUS:
        for at in range(count):
            values[at] = gain * formulas.torus(to_local(matrix, xs[at], ys[at], zs[at]), sizes)
    elif kind == CLOSE:
        across, squares = scratch.local[2], scratch.local[3]
        for at in range(count):
            values[at] = gain * formulas.closed(squares[at], across[at], sizes)
    else:
        for at in range(count):
            values[at] = gain * formulas.taper(to_local(matrix, xs[at], ys[at], zs[at]), sizes)


@inline
def _localize(kind: int, row: Array, scratch: Scratch, count: int) -> None:
    matrix, points = matrix_of(row), scratch.points
    xs, ys, zs, squares = scratch.local[0], scratch.local[1], scratch.local[2], scratch.local[3]
    for at in range(count):
        xs[at], ys[at], zs[at] = to_local(matrix, points[0, at], points[1, at], points[2, at])
    for at in range(count if kind == LATHE else 0):
        xs[at] = formulas.from_axis((xs[at], 0.0, zs[at]))
    for at in range(count if kind in (LATHE, EXTRUSION) else 0):
        squares[at] = np.inf


@inline
def _edge(row: Array, local: Array, count: int) -> None:
    edge, xs, ys, squares = formulas.edge_of(row), local[0], local[1], local[3]
    for at in range(count):
        square = formulas.signed_square(edge, xs[at], ys[at])
        squares[at] = square if abs(square) < abs(squares[at]) else squares[at]


@inline
def _roughen(row: Array, scratch: Scratch, top: int, count: int, paints: bool) -> None:
    local, values, depth, cover = scratch.local, scratch.stack[top], row[DEPTH], row[SIZES + 3]
    noise, is_veined = local[NOISE_ROW], row[SIZES] == formulas.VEINS_KIND
    fill_fractal(formulas.fractal_of(row), local, count)
    for at in range(count):
        noise[at] = formulas.veined(noise[at]) if is_veined else noise[at]
        values[at] += depth * noise[at]
    for channel in range(3 if paints and row[COLOR] >= 0.0 else 0):
        colors, color = scratch.colors[top, channel], row[COLOR + channel]
        for at in range(count):
            colors[at] += (color - colors[at]) * formulas.ease(2.0 + (noise[at] - 1.0) / cover)


@inline
def _join(kind: int, row: Array, scratch: Scratch, top: int, count: int, cell: float, paints: bool) -> None:
    lefts, rights, shares = scratch.stack[top], scratch.stack[top + 1], scratch.local[3]
    outer, inner, blend, depth = row[OUTER_SIGN], row[INNER_SIGN], row[BLEND], row[DEPTH]
    for at in range(count if kind == EMBOSS else 0):
        rights[at] = formulas.raised(outer * lefts[at], rights[at], blend, depth)
    if paints and row[TAKES_COLOR]:
        slope, against = 0.5 / max(blend, cell), 0.0 if kind == PAINT else outer
        for at in range(count):
            shares[at] = formulas.ease(0.5 + slope * (against * lefts[at] - inner * rights[at]))
        for channel in range(3):
            under, over = scratch.colors[top, channel], scratch.colors[top + 1, channel]
            for at in range(count):
                under[at] += (over[at] - under[at]) * shares[at]
    for at in range(0 if kind == PAINT else count):
        lefts[at] = outer * formulas.smooth_min(outer * lefts[at], inner * rights[at], blend)
