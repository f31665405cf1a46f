"""The vertices that a chunk must have: along its borders, where its neighbour finds the same ones, and round holes."""

import numpy as np

from polykiln.compiler.terrain.mesh.triangulation import FREE, PINNED, SLIDING
from polykiln.core.arrays import F32_1D, F32_2D, I32_2D, U8_1D, Array
from polykiln.core.kernels import kernel

# A border that took all of the bound would leave the samples beside it none, and they would become slivers.
_BORDER_SHARE = 0.8


def pins_of(heights: F32_2D, bound: float, holes: Array | None, kept: Array | None) -> I32_2D:
    """A column, a row and a kind each, but for the four corners. `holes` has one more cell on every side."""
    kinds = np.zeros(heights.shape, np.uint8) if holes is None else _outlines(holes)
    if kept is not None:
        kinds[kept] = PINNED
    for border in (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[:, -1]):
        line = np.where(kinds[border] == FREE, FREE, PINNED).astype(np.uint8)
        _pin_line(np.ascontiguousarray(heights[border]), _BORDER_SHARE * bound, line)
        kinds[border] = line
    kinds[[0, 0, -1, -1], [0, -1, 0, -1]] = FREE
    rows, columns = np.divmod(np.flatnonzero(kinds != FREE), heights.shape[1])
    # In rounds of growing size: row by row, each would replace a whole row of triangles.
    rounds = np.arange(len(rows)) & -np.arange(len(rows))
    return np.stack([columns, rows, kinds[rows, columns]], axis=1)[np.argsort(-rounds, kind="stable")].astype(np.int32)


def _outlines(holes: Array) -> Array:
    a, b, c, d = holes[:-1, :-1], holes[:-1, 1:], holes[1:, :-1], holes[1:, 1:]
    kinds = np.full(a.shape, PINNED, np.uint8)
    kinds[((a == b) & (c == d)) | ((a == c) & (b == d))] = SLIDING
    kinds[(a == b) & (a == c) & (a == d)] = FREE
    return kinds


@kernel
def _pin_line(heights: F32_1D, bound: float, kinds: U8_1D) -> None:
    """Each segment runs to the furthest sample that it can reach."""
    start = 0
    while start < len(heights) - 1:
        least, most, reached = -np.inf, np.inf, start + 1
        for end in range(start + 1, len(heights)):
            rise = np.float64(heights[end]) - np.float64(heights[start])
            if least <= rise / (end - start) <= most:
                reached = end
            least, most = max(least, (rise - bound) / (end - start)), min(most, (rise + bound) / (end - start))
            if least > most or kinds[end] == PINNED:
                break
        kinds[reached] = PINNED
        start = reached
