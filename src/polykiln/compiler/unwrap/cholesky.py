"""Solves symmetric positive definite systems that are stored by their envelope.

Row `i` holds columns `first[i]` to `i`, and its column `j` is `values[offsets[i] + j]`.
"""

import math
from typing import NamedTuple

import numpy as np

from polykiln.compiler.unwrap.plane import C128_1D, scaled
from polykiln.core.arrays import F64_1D, I64_1D
from polykiln.core.kernels import inline


class Envelope(NamedTuple):
    first: I64_1D
    offsets: I64_1D
    values: F64_1D


@inline
def factorize(matrix: Envelope, size: int) -> None:
    """Replace the matrix by its Cholesky factor, with the diagonal inverted."""
    first, offsets, values = matrix
    for row in range(size):
        for column in range(first[row], row + 1):
            rest = values[offsets[row] + column]
            # Unsigned indices spare the innermost loops the test for counting from the end.
            for shared in range(max(first[row], first[column]), column):
                rest -= values[np.uint64(offsets[row] + shared)] * values[np.uint64(offsets[column] + shared)]
            if column < row:
                values[offsets[row] + column] = rest * values[offsets[column] + column]
            else:
                values[offsets[row] + row] = 1.0 / math.sqrt(rest)


@inline
def solve(factor: Envelope, size: int, vector: C128_1D) -> None:
    """Replace the right-hand side by the solution."""
    first, offsets, values = factor
    for row in range(size):
        rest = vector[row]
        for column in range(first[row], row):
            rest -= scaled(vector[np.uint64(column)], values[np.uint64(offsets[row] + column)])
        vector[row] = scaled(rest, values[offsets[row] + row])
    for row in range(size - 1, -1, -1):
        known = scaled(vector[row], values[offsets[row] + row])
        vector[row] = known
        for column in range(first[row], row):
            vector[np.uint64(column)] -= scaled(known, values[np.uint64(offsets[row] + column)])
