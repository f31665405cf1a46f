"""Worley's noise in a plane, with a site in each square. `plane_cells.wgsl` is its twin.

Each loop runs over a batch of points and does little, so that it runs on several at once.
"""

import math

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.kernels import inline
from polykiln.synth.noise.lattice import bits_at, ten_bits

# The rows of a table. In: the points, in cells. Out: the distance to the nearest site, which stops at 1; the distance
# to its cell's edge; its value from 0 to 1; and that of the site across the edge. The rest is scratch space.
X, Y, NEAREST, EDGE, OWN, OTHER, _NEAR_X, _NEAR_Y = range(8)
_COLUMNS, _ROWS, _SITES = 8, 11, 14
CELL_ROWS = _SITES + 3 * 9
# Squared. Two sites are at least 1/1024 apart.
SAME_SITE = 1e-7


@inline
def fill_plane_cells(
    key: np.uint32, period: tuple[float, float], jitter: float, needs_edge: bool, table: Array, count: int
) -> None:
    """With no `jitter`, each site is in the middle of its square. Only the nine squares around are searched."""
    for side in range(3):
        _fill_wrapped(table[X], side - 1.0, period[0], table[_COLUMNS + side], count)
        _fill_wrapped(table[Y], side - 1.0, period[1], table[_ROWS + side], count)
    nearest, edges = table[NEAREST], table[EDGE]
    for at in range(count):
        nearest[at] = edges[at] = 9.0
    for site in range(9):
        _fill_sites(key, jitter, table, site, count)
    for site in range(9 if needs_edge else 0):
        _fill_edges(table, site, count)
    for at in range(count):
        nearest[at] = math.sqrt(min(nearest[at], 1.0))


@inline
def sure_edge(nearest: float, edge: float) -> float:
    """A site that was not searched is over 1 away, so its edge is no nearer than this. That keeps it continuous."""
    return min(edge, 0.5 - 0.5 * nearest)


@inline
def _fill_wrapped(places: Array, shift: float, period: float, cells: Array, count: int) -> None:
    for at in range(count):
        cell = np.floor(places[at]) + shift
        cells[at] = cell - period * np.floor(cell / period)


@inline
def _fill_sites(key: np.uint32, jitter: float, table: Array, site: int, count: int) -> None:
    xs, ys, columns, rows = table[X], table[Y], table[_COLUMNS + site % 3], table[_ROWS + site // 3]
    away_x, away_y, values = table[_SITES + 3 * site], table[_SITES + 3 * site + 1], table[_SITES + 3 * site + 2]
    middle_x, middle_y = site % 3 - 0.5, site // 3 - 0.5
    for at in range(count):
        bits = bits_at(key, columns[at], rows[at], 0.0)
        away_x[at] = middle_x + jitter * (ten_bits(bits, 0) / 1024.0 - 0.5) - (xs[at] - np.floor(xs[at]))
        away_y[at] = middle_y + jitter * (ten_bits(bits, 1) / 1024.0 - 0.5) - (ys[at] - np.floor(ys[at]))
        values[at] = (ten_bits(bits, 2) + 0.5) / 1024.0
    squares, near_x, near_y, own = table[NEAREST], table[_NEAR_X], table[_NEAR_Y], table[OWN]
    for at in range(count):
        x, y, value = away_x[at], away_y[at], values[at]
        if x * x + y * y < squares[at]:
            squares[at], near_x[at], near_y[at], own[at] = x * x + y * y, x, y, value


@inline
def _fill_edges(table: Array, site: int, count: int) -> None:
    away_x, away_y, values = table[_SITES + 3 * site], table[_SITES + 3 * site + 1], table[_SITES + 3 * site + 2]
    near_x, near_y, edges, others = table[_NEAR_X], table[_NEAR_Y], table[EDGE], table[OTHER]
    for at in range(count):
        x, y, value = away_x[at] - near_x[at], away_y[at] - near_y[at], values[at]
        square = x * x + y * y
        edge = ((near_x[at] + 0.5 * x) * x + (near_y[at] + 0.5 * y) * y) / math.sqrt(square + 1e-30)
        if (square > SAME_SITE) & (edge < edges[at]):
            edges[at], others[at] = edge, value
