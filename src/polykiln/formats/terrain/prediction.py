"""Predicts a tile's whole numbers from those before them, with weights that are fitted to that tile.

A sample's twist is how far it lies from the plane through the three before it. On smooth ground twists are alike.
"""

import numpy as np

from polykiln.core.arrays import F64_2D, I64_1D, I64_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.terrain import TILE_SAMPLES
from polykiln.formats.stream.numbers import folded

# In rows up and columns to the left.
NEIGHBOURS = (0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0), (1, 2), (2, 1)
WEIGHT_COUNT, WEIGHT_BITS = len(NEIGHBOURS), 5
# The twists of the first row and column are of another kind, and predict nothing.
_MARGIN = 3


def residues_of(counts: Array) -> tuple[list[int], I64_1D]:
    """The weights, each of which fits a signed byte, and what they leave unpredicted, folded."""
    twists = np.diff(np.diff(counts.reshape(TILE_SAMPLES, TILE_SAMPLES), axis=0, prepend=0), axis=1, prepend=0)
    sums = np.zeros((WEIGHT_COUNT, WEIGHT_COUNT + 1))
    _sum_products(twists, sums)
    steadied = sums[:, :-1] + np.eye(WEIGHT_COUNT) * (1 + 1e-6 * sums[0, 0])
    weights = np.round(np.linalg.solve(steadied, sums[:, -1]) * 2**WEIGHT_BITS).clip(-128, 127).astype(np.int64)
    residues = np.empty(twists.size, np.int64)
    _subtract(twists, weights, residues)
    return weights.tolist(), residues


@inline
def predicted_twist(twists: I64_2D, weights: I64_1D, row: int, column: int) -> int:
    if row < _MARGIN or not _MARGIN <= column < TILE_SAMPLES - 1:
        return 0
    total = 1 << WEIGHT_BITS - 1
    for number in range(WEIGHT_COUNT):
        up, left = NEIGHBOURS[number]
        total += weights[number] * twists[np.uint64(row - up), np.uint64(column - left)]
    return total >> WEIGHT_BITS


@kernel
def _sum_products(twists: I64_2D, sums: F64_2D) -> None:
    """The normal equations, from every third sample of every third row."""
    for row in range(_MARGIN, TILE_SAMPLES, 3):
        for column in range(_MARGIN, TILE_SAMPLES - 1, 3):
            for first in range(WEIGHT_COUNT):
                twist = float(twists[row - NEIGHBOURS[first][0], column - NEIGHBOURS[first][1]])
                sums[first, WEIGHT_COUNT] += twist * twists[row, column]
                for second in range(WEIGHT_COUNT):
                    sums[first, second] += twist * twists[row - NEIGHBOURS[second][0], column - NEIGHBOURS[second][1]]


@kernel
def _subtract(twists: I64_2D, weights: I64_1D, residues: I64_1D) -> None:
    for row in range(TILE_SAMPLES):
        for column in range(TILE_SAMPLES):
            rest = twists[row, column] - predicted_twist(twists, weights, row, column)
            residues[row * TILE_SAMPLES + column] = folded(rest)
