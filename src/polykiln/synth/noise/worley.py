"""Cellular noise (Worley 1996): squared distances to the nearest two of some sites, one in each cell of the lattice.

Both stop at 1, so that the 27 cells around give them exactly.
"""

import math

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import Vector, add, dot, length, scale, subtract
from polykiln.synth.noise.lattice import Batch, bits_at, cells_spanned, point_of, ten_bits

# Up to this many cells, a pass over a batch for each site near it is quicker than a search from every point.
_FEW_CELLS = 18

_Pair = tuple[float, float]


@inline
def worley_squares(key: np.uint32, point: Vector) -> _Pair:
    """The search is spelt out, since only straight code runs on several points at once."""
    z = np.floor(point[2])
    return _layer(key, point, z + 1.0, _layer(key, point, z, _layer(key, point, z - 1.0, (1.0, 1.0))))


@inline
def fill_worley_squares(key: np.uint32, batch: Batch, needs_second: bool, firsts: Array, seconds: Array) -> None:
    """The same bits as `worley_squares` gives."""
    counts = cells_spanned(batch, 0.0)[1]
    if counts[0] * counts[1] * counts[2] > _FEW_CELLS:
        for at in range(batch.length):
            firsts[at], seconds[at] = worley_squares(key, point_of(batch, at))
        return
    center = scale(add(batch.low, batch.high), 0.5 * batch.times)
    half = scale(subtract(batch.high, batch.low), 0.5 * batch.times)
    reach = min(math.sqrt(worley_squares(key, center)[int(needs_second)]) + length(half), 1.0) + 1e-6
    for at in range(batch.length):
        firsts[at] = seconds[at] = 1.0
    low, counts = cells_spanned(batch, reach)
    for x in range(int(counts[0])):
        for y in range(int(counts[1])):
            for z in range(int(counts[2])):
                site = _site(key, low[0] + x, low[1] + y, low[2] + z)
                away = subtract(site, center)
                gap = (
                    max(abs(away[0]) - half[0], 0.0),
                    max(abs(away[1]) - half[1], 0.0),
                    max(abs(away[2]) - half[2], 0.0),
                )
                for at in range(batch.length if dot(gap, gap) < reach * reach else 0):
                    firsts[at], seconds[at] = _nearer(site, point_of(batch, at), (firsts[at], seconds[at]))


@inline
def _layer(key: np.uint32, point: Vector, z: float, squares: _Pair) -> _Pair:
    y = np.floor(point[1])
    squares = _row(key, point, y - 1.0, z, squares)
    return _row(key, point, y + 1.0, z, _row(key, point, y, z, squares))


@inline
def _row(key: np.uint32, point: Vector, y: float, z: float, squares: _Pair) -> _Pair:
    x = np.floor(point[0])
    squares = _nearer(_site(key, x - 1.0, y, z), point, squares)
    return _nearer(_site(key, x + 1.0, y, z), point, _nearer(_site(key, x, y, z), point, squares))


@inline
def _site(key: np.uint32, x: float, y: float, z: float) -> Vector:
    bits = bits_at(key, x, y, z)
    return x + ten_bits(bits, 0) / 1024.0, y + ten_bits(bits, 1) / 1024.0, z + ten_bits(bits, 2) / 1024.0


@inline
def _nearer(site: Vector, point: Vector, squares: _Pair) -> _Pair:
    away = subtract(site, point)
    square = dot(away, away)
    return min(squares[0], square), min(squares[1], max(squares[0], square))
