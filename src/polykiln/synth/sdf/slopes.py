"""How steep a tape's value can be within a ball. A true distance has a slope of 1. Noise and ellipsoids add to it."""

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.vectors import Vector
from polykiln.synth.noise.fractal import fractal_slope
from polykiln.synth.sdf import formulas
from polykiln.synth.sdf.program import (
    CLOSE,
    DEPTH,
    ELLIPSOID,
    GAIN,
    LATHE,
    NOISE,
    SIZES,
    UNION,
    Program,
    Tapes,
    matrix_of,
    sizes_of,
    to_local,
)
from polykiln.synth.sdf.spans import ellipsoid_ranges


def steepest(program: Program, tapes: Tapes, centers: F64_2D, radius: float) -> F64_1D:
    slopes = np.empty(len(centers))
    _find(program, tapes, centers, radius, np.empty(program.stack_depth), slopes)
    return slopes


@kernel
def _find(program: Program, tapes: Tapes, centers: F64_2D, radius: float, stack: F64_1D, slopes: F64_1D) -> None:
    for ball in range(len(slopes)):
        top = -1
        for step in tapes.steps[tapes.starts[ball] : tapes.starts[ball + 1]]:
            kind, row = program.kinds[step], program.rows[step]
            if kind < LATHE or kind == CLOSE:
                top += 1
                stack[top] = 1.0
            if kind == ELLIPSOID:
                point = to_local(matrix_of(row), centers[ball, 0], centers[ball, 1], centers[ball, 2])
                stack[top] = _ellipsoid_slope(point, sizes_of(row), radius)
            elif kind == NOISE:
                stack[top] += _noise_slope(row)
            elif kind >= UNION:  # a join's gradient is a weighted mean of its operands'
                top -= 1
                stack[top] = max(stack[top], stack[top + 1])
        slopes[ball] = stack[0]


@inline
def _noise_slope(row: Array) -> float:
    folding = formulas.VEIN_SLOPE if row[SIZES] == formulas.VEINS_KIND else 1.0
    return float(abs(row[DEPTH]) / row[GAIN] * folding * fractal_slope(formulas.fractal_of(row)))


@inline
def _ellipsoid_slope(point: Vector, sizes: formulas.Sizes, radius: float) -> float:
    """At level r, the gradient is a unit normal with each part scaled by 1 + (1 - 1/r) (1 - (factor * size)^2)."""
    levels, factors = ellipsoid_ranges(point, sizes, radius)
    if levels[0] <= 0.0:
        return np.inf
    slope = 0.0
    for level in levels:
        for square in ((factors[0] * sizes[2]) ** 2, (factors[1] * sizes[0]) ** 2):
            slope = max(slope, abs(1.0 + (1.0 - 1.0 / level) * (1.0 - square)))
    return slope
