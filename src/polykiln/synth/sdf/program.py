"""A field as instructions for a stack machine, in postfix order, and the shortened tapes of it that regions run."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_2D, I32_1D, I64_1D, Array
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import Vector

# Shapes push a distance. An outline is one of LATHE and EXTRUSION, its EDGEs, and a CLOSE.
SPHERE, ELLIPSOID, BOX, CYLINDER, TORUS, TAPER, LATHE, EXTRUSION, EDGE, CLOSE = range(10)
# These change the top of the stack.
NOISE, HOLLOW, NEGATE = range(10, 13)
# These join the top two.
UNION, EMBOSS, PAINT = range(13, 16)

# The columns of an instruction. Its first twelve are the 3 by 4 matrix into its own space, or an EDGE's numbers.
GAIN = 12  # from lengths in its own space to distances in the field's, never overstating them
SIZES = 13  # four numbers, which depend on its kind
BLEND, DEPTH = 17, 18  # in the field's space
COLOR = 19  # red is negative where there is none
COLUMNS = 22

# A join's first sizes. It gives `outer * join(outer * left, inner * right)`, so cuts are unions too.
OUTER_SIGN, INNER_SIGN, TAKES_COLOR = SIZES, SIZES + 1, SIZES + 2
# No field uses this instruction itself. It stands in for a subtraction whose left side has been pruned.
SPARE_NEGATE = 0


class Program(NamedTuple):
    kinds: I32_1D
    rows: F64_2D
    stack_depth: int


class Tapes(NamedTuple):
    """Region `n` runs the instructions `steps[starts[n] : starts[n + 1]]`."""

    starts: I64_1D
    steps: I32_1D


def whole_tape(program: Program) -> Tapes:
    return Tapes(np.array([0, len(program.kinds) - 1], np.int64), np.arange(1, len(program.kinds), dtype=np.int32))


Matrix = tuple[tuple[float, float, float, float], ...]


@inline
def matrix_of(row: Array) -> Matrix:
    """A copy, which a loop can keep in registers."""
    return (row[0], row[1], row[2], row[3]), (row[4], row[5], row[6], row[7]), (row[8], row[9], row[10], row[11])


@inline
def sizes_of(row: Array) -> tuple[float, float, float, float]:
    return row[SIZES], row[SIZES + 1], row[SIZES + 2], row[SIZES + 3]


@inline
def to_local(matrix: Matrix, x: float, y: float, z: float) -> Vector:
    a, b, c = matrix
    return (
        a[0] * x + a[1] * y + a[2] * z + a[3],
        b[0] * x + b[1] * y + b[2] * z + b[3],
        c[0] * x + c[1] * y + c[2] * z + c[3],
    )
