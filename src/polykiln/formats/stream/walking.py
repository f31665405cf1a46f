"""A page's triangles as the moves of a front, which also put its vertices in order."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, I32_1D, I32_2D, I64_1D, U8_1D
from polykiln.core.clusters import Page
from polykiln.core.kernels import inline, kernel
from polykiln.formats.stream.front import (
    AFTER,
    BEFORE,
    NEW,
    NONE,
    OLD,
    SKIP,
    START,
    Front,
    guide,
    lay,
    new_front,
    without_closed_gates,
)


class Walked(NamedTuple):
    numbers: I32_1D  # each vertex's new one
    order: I32_1D  # and the reverse
    triangles: I32_2D  # as they are laid, in new numbers
    moves: U8_1D  # two to a byte
    references: I64_1D
    guides: I32_2D


class _Walk(NamedTuple):
    numbers: I32_1D
    order: I32_1D
    triangles: I32_2D
    moves: U8_1D
    references: I64_1D
    counts: I64_1D  # of the vertices numbered, the moves and the references
    first_corners: I32_1D  # lists of the cluster's corners at each vertex
    next_corners: I32_1D
    is_laid: BOOL_1D


_VERTICES, _MOVES, _REFERENCES = range(3)


def walked(page: Page) -> Walked:
    count, triangle_count = len(page.positions), len(page.triangles)
    front = new_front(count, triangle_count)
    walk = _Walk(
        np.full(count, NONE, np.int32),
        np.empty(count, np.int32),
        np.empty((triangle_count, 3), np.int32),
        np.zeros(4 * triangle_count + 1, np.uint8),
        np.empty(3 * triangle_count, np.int64),
        np.zeros(3, np.int64),
        np.full(count, NONE, np.int32),
        np.empty(3 * triangle_count, np.int32),
        np.zeros(triangle_count, np.bool_),
    )
    _walk(page.triangles.astype(np.int32, "C"), page.cluster_sizes.astype(np.int32), front, walk)
    moves = walk.moves[: (walk.counts[_MOVES] + 1) // 2 * 2]
    references = walk.references[: walk.counts[_REFERENCES]]
    return Walked(walk.numbers, walk.order, walk.triangles, moves[::2] | moves[1::2] << 4, references, front.guides)


@inline
def _move(walk: _Walk, move: int) -> None:
    walk.moves[walk.counts[_MOVES]] = move
    walk.counts[_MOVES] += 1


@inline
def _number(walk: _Walk, vertex: int) -> int:
    if walk.numbers[vertex] == NONE:
        walk.numbers[vertex], walk.order[walk.counts[_VERTICES]] = walk.counts[_VERTICES], vertex
        walk.counts[_VERTICES] += 1
    number: int = walk.numbers[vertex]
    return number


@inline
def _refer(walk: _Walk, vertex: int) -> int:
    """By how far it lies behind the next new vertex."""
    upcoming = walk.counts[_VERTICES]
    number = _number(walk, vertex)
    walk.references[walk.counts[_REFERENCES]] = upcoming - number
    walk.counts[_REFERENCES] += 1
    return number


@inline
def _corner_on(triangles: I32_2D, walk: _Walk, start: int, end: int) -> int:
    """Where that edge starts, in a triangle of this cluster that is yet to be laid."""
    corner: int = walk.first_corners[start]
    while corner != NONE and (walk.is_laid[corner // 3] or triangles[corner // 3, (corner + 1) % 3] != end):
        corner = walk.next_corners[corner]
    return corner


@inline
def _best_start(triangles: I32_2D, walk: _Walk, first: int, stop: int) -> int:
    """A triangle with known vertices, since new ones would have nothing to be predicted from."""
    best, most = first, -1
    for triangle in range(first, stop):
        known = 0
        for corner in range(3):
            known += walk.numbers[triangles[triangle, corner]] != NONE
        if known > most and not walk.is_laid[triangle]:
            best, most = triangle, known
    return best


@inline
def _advance(front: Front, walk: _Walk, gate: int, vertex: int) -> int:
    start, end, known = front.gates[gate, 0], front.gates[gate, 1], walk.numbers[vertex]
    if known == NONE:
        _move(walk, NEW)
        guide(front, _number(walk, vertex), start, end, front.gates[gate, 2])
    elif known == front.afters[end]:
        _move(walk, AFTER)
    elif known == front.befores[start]:
        _move(walk, BEFORE)
    else:
        _move(walk, OLD)
        _refer(walk, vertex)
    return _number(walk, vertex)


@kernel
def _walk(triangles: I32_2D, sizes: I32_1D, front: Front, walk: _Walk) -> None:
    stop = 0
    for cluster in range(len(sizes)):
        first, stop, depth = stop, stop + sizes[cluster], 0
        for corner in range(3 * first, 3 * stop):
            vertex = triangles[corner // 3, corner % 3]
            walk.next_corners[corner], walk.first_corners[vertex] = walk.first_corners[vertex], corner
        for row in range(first, stop):
            corner, moves_before = NONE, walk.counts[_MOVES]
            depth = without_closed_gates(front, depth)
            while depth > 0 and corner == NONE:
                depth -= 1
                corner = _corner_on(
                    triangles, walk, walk.order[front.gates[depth, 0]], walk.order[front.gates[depth, 1]]
                )
                if corner == NONE:
                    _move(walk, SKIP)
                    depth = without_closed_gates(front, depth)
            laid = walk.triangles[row]
            if corner == NONE:
                walk.counts[_MOVES], corner = moves_before, 3 * _best_start(triangles, walk, first, stop)
                _move(walk, START)
                for each in range(3):
                    laid[each] = _refer(walk, triangles[corner // 3, each])
            else:
                laid[0], laid[1] = front.gates[depth, 0], front.gates[depth, 1]
                laid[2] = _advance(front, walk, depth, triangles[corner // 3, (corner + 2) % 3])
            walk.is_laid[corner // 3] = True
            depth = lay(front, depth, laid[0], laid[1], laid[2])
    walk.moves[walk.counts[_MOVES]] = 0
    for vertex in range(len(walk.numbers)):
        _number(walk, vertex)
