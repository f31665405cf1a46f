"""The cheapest loop round the middle of a square of costs. In a plane, that is the least cut between middle and rim."""

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, Array
from polykiln.core.kernels import inline, kernel

_ANYWHERE = -1


def rough_loop(costs: F32_2D) -> tuple[float, Array]:
    """Its cost, and its cells as flat indices. It goes once round, but its ends need not meet.

    Costs are positive. They are infinite on the rim, in the middle, and wherever else it may not pass.
    """
    return _loop(costs, _ANYWHERE)


def least_loop(costs: F32_2D) -> tuple[float, Array]:
    """Closed at the cell where a rough one is furthest from its loose ends."""
    side = len(costs)
    rows, columns = np.divmod(costs.size - 1 - rough_loop(np.ascontiguousarray(costs[::-1, ::-1]))[1], side)
    return _loop(costs, int(columns[rows == side // 2].max()))


def _loop(costs: F32_2D, column: int) -> tuple[float, Array]:
    totals, earlier, heap, path = np.full(costs.size, np.inf, np.float32), *np.empty((3, costs.size), np.int32)
    count = _walk(costs.reshape(-1), len(costs), column, totals, earlier, heap, path)
    return float(totals[path[0]]), path[:count]


@kernel
def _walk(costs: F32_1D, side: int, column: int, totals: F32_1D, earlier: I32_1D, heap: I32_1D, path: I32_1D) -> int:
    """Dijkstra's search, from below a slit that runs right from the middle to above it. Returns the path's length.

    A cell costs the same from any side, so the first way found into it is the best, and it is queued once.
    """
    half, count, cell = side // 2, 0, 0
    for start in range(half * side + half, (half + 1) * side):
        if costs[start] < np.inf and (column == _ANYWHERE or start == half * side + column):
            totals[start], earlier[start] = costs[start], -1
            count = _push(heap, count, start, totals)
    while count:
        cell, count = heap[0], _pop(heap, count, totals)
        row, at = cell // side, cell % side
        if row == half - 1 and at >= half and (column == _ANYWHERE or abs(at - column) <= 1):
            break
        for step in (-1, 1, -side, side):
            is_barred = at >= half and ((row == half and step == -side) or (row == half - 1 and step == side))
            if totals[cell + step] == np.inf and costs[cell + step] < np.inf and not is_barred:
                totals[cell + step], earlier[cell + step] = totals[cell] + costs[cell + step], cell
                count = _push(heap, count, cell + step, totals)
    length = 0
    while cell >= 0:
        path[length], cell, length = cell, earlier[cell], length + 1
    return length


@inline
def _push(heap: I32_1D, count: int, cell: int, totals: F32_1D) -> int:
    at = count
    while at and totals[heap[(at - 1) >> 1]] > totals[cell]:
        heap[at], at = heap[(at - 1) >> 1], (at - 1) >> 1
    heap[at] = cell
    return count + 1


@inline
def _pop(heap: I32_1D, count: int, totals: F32_1D) -> int:
    count -= 1
    cell, at = heap[count], 0
    while 2 * at + 1 < count:
        child = 2 * at + 1
        child += child + 1 < count and totals[heap[child + 1]] < totals[heap[child]]
        if totals[heap[child]] >= totals[cell]:
            break
        heap[at], at = heap[child], child
    heap[at] = cell
    return count
