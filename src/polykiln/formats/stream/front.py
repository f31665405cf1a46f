"""The front along which a page's triangles are laid, which the encoder and the decoder advance alike.

A triangle is laid on a gate: an edge that a neighbour has left open. Its third vertex is mostly new, or next along
the front, as in Rossignac's Edgebreaker. Anything else is spelt out, so no mesh needs to be a manifold.
"""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import I32_1D, I32_2D, Array
from polykiln.core.kernels import inline

NEW, AFTER, BEFORE, OLD, SKIP, START = range(6)
NONE = -1
# An ancestor that follows its vertex in one of the first so many triangles round it is named by that triangle.
MOST_RANK = 15
# No value on a grid is as large as this.
VALUE_LIMIT = 1 << 40


class Front(NamedTuple):
    afters: I32_1D  # for each vertex, the end of the latest open edge from it
    befores: I32_1D  # and the start of the latest into it
    gates: I32_2D  # a stack: the start, the end, and the third vertex of the triangle behind
    guides: I32_2D  # for each vertex, the gate that it was reached through, which predicts its values


def new_front(vertex_count: int, triangle_count: int) -> Front:
    room = np.full(5 * vertex_count + 9 * triangle_count, NONE, np.int32)
    rows = room[2 * vertex_count :].reshape(-1, 3)
    return Front(room[:vertex_count], room[vertex_count : 2 * vertex_count], rows[vertex_count:], rows[:vertex_count])


@inline
def is_open(front: Front, start: int, end: int) -> bool:
    found: bool = front.afters[start] == end or front.befores[end] == start
    return found


@inline
def _close(front: Front, start: int, end: int) -> None:
    if front.afters[start] == end:
        front.afters[start] = NONE
    if front.befores[end] == start:
        front.befores[end] = NONE


@inline
def _meet(front: Front, depth: int, start: int, end: int, third: int) -> int:
    if is_open(front, start, end):
        _close(front, start, end)
        return depth
    front.afters[end], front.befores[start] = start, end
    front.gates[depth, 0], front.gates[depth, 1], front.gates[depth, 2] = end, start, third
    return depth + 1


@inline
def lay(front: Front, depth: int, first: int, second: int, third: int) -> int:
    """Each edge closes an open one, or opens its reverse as a gate. Returns the stack's new depth."""
    depth = _meet(front, depth, first, second, third)
    depth = _meet(front, depth, third, first, second)
    return _meet(front, depth, second, third, first)


@inline
def without_closed_gates(front: Front, depth: int) -> int:
    while depth > 0 and not is_open(front, front.gates[depth - 1, 0], front.gates[depth - 1, 1]):
        depth -= 1
    return depth


@inline
def guide(front: Front, vertex: int, start: int, end: int, behind: int) -> None:
    front.guides[vertex, 0], front.guides[vertex, 1], front.guides[vertex, 2] = start, end, behind


@inline
def predicted(values: Array, guides: I32_2D, vertex: int, channel: int, is_linear: bool) -> int:
    """The parallelogram's fourth corner, or else the gate's middle. With no gate, the vertex before."""
    guess: int = 0
    if guides[vertex, 0] != NONE:
        ends = values[guides[vertex, 0], channel] + values[guides[vertex, 1], channel]
        guess = ends - values[guides[vertex, 2], channel] if is_linear else ends >> 1
    elif vertex > 0:
        guess = values[vertex - 1, channel]
    return guess
