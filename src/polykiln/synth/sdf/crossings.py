"""Where the surface crosses the edges of some bricks' cells, and which way it faces there."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, I32_1D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.vectors import length
from polykiln.synth.sdf.cases import NO_LOOP, Cases, cases
from polykiln.synth.sdf.cells import Cells, coordinates_of
from polykiln.synth.sdf.octree import BRICK
from polykiln.synth.sdf.signs import SAMPLES, STEPS_PER_CELL

# The field, in cells, at three rows of coordinates, given the first column of each brick.
Sampler = Callable[[I64_1D, F64_2D], F64_1D]

# In cells. What is left is taken up along the normal.
_NEAR_ENOUGH, _MOST_TRIES = 0.02, 12
_GRADIENT_STEP = 1e-4


class Edges(NamedTuple):
    brick_starts: I64_1D
    insides: F64_2D  # three rows: the end that is inside
    runs: F64_2D  # three rows: from there to the other end
    brackets: F64_2D  # a row for each edge, as below
    # The edges in the loop of vertex `v` are `members[member_starts[v] : member_starts[v + 1]]`.
    member_starts: I32_1D
    members: I32_1D
    of_quads: I32_1D
    homes: F64_2D  # for each vertex, the centre of its cell


class Crossings(NamedTuple):
    points: F64_2D  # three rows
    normals: F64_2D  # three rows


def crossed_edges(cells: Cells, start: int, stop: int) -> Edges:
    vertices, quads = (int(each[stop] - each[start]) for each in (cells.vertex_starts, cells.quad_starts))
    # A brick's far faces hold edges that belong to its neighbours.
    room = quads + 6 * SAMPLES * BRICK * (stop - start)
    edges = Edges(
        np.zeros(stop - start + 1, np.int64),
        np.empty((3, room)),
        np.empty((3, room)),
        np.empty((room, 6)),
        np.zeros(vertices + 1, np.int32),
        np.empty(4 * room, np.int32),
        np.empty(quads, np.int32),
        np.empty((vertices, 3)),
    )
    _list_edges(start, stop, cells, cases(), np.full(3 * SAMPLES**3, -1, np.int32), edges)
    return edges


def crossings_of(edges: Edges, sample: Sampler) -> Crossings:
    """By false position, in its Illinois form."""
    count = edges.brick_starts[-1]
    crossings, unsettled = Crossings(np.empty((3, count)), np.empty((3, count))), np.arange(count)
    for _ in range(_MOST_TRIES):
        probes = np.empty((3, 4 * len(unsettled)))
        _guess(edges, unsettled, probes)
        found = sample(4 * np.searchsorted(unsettled, edges.brick_starts), probes)
        unsettled = unsettled[: _narrow(edges, unsettled, probes, found, crossings)]
        if not len(unsettled):
            break
    return crossings


@kernel
def _list_edges(start: int, stop: int, cells: Cells, table: Cases, numbers: I32_1D, edges: Edges) -> None:
    count = vertex = member = quad = 0
    for brick in range(start, stop):
        first, corner = count, cells.places[brick]
        for cell in range(BRICK**3):
            case = np.int64(cells.cases[brick, cell])
            if case == 0:
                continue
            own = coordinates_of(cell)
            for loop in range(np.int64(table.loop_counts[case])):
                for edge in range(12):
                    if table.loops[case, edge] != loop:
                        continue
                    axis, u, v = edge >> 2, edge >> 1 & 1, edge & 1
                    x, y, z = (0, u, v) if axis == 0 else (v, 0, u) if axis == 1 else (u, v, 0)
                    low = own[0] + x, own[1] + y, own[2] + z
                    slot = 3 * ((low[0] * SAMPLES + low[1]) * SAMPLES + low[2]) + axis
                    if numbers[slot] < first:
                        is_inside = case >> 4 * x + 2 * y + z & 1
                        for along in range(3):
                            edges.insides[along, count] = BRICK * corner[along] + low[along]
                            edges.runs[along, count] = 0.0
                        edges.insides[axis, count] += 1 - is_inside
                        edges.runs[axis, count] = 2 * is_inside - 1
                        near, far = slot // 3, slot // 3 + (SAMPLES**2, SAMPLES, 1)[axis]
                        _open(edges.brackets[count], cells.samples[brick, near], cells.samples[brick, far])
                        numbers[slot] = count
                        count += 1
                    edges.members[member] = numbers[slot]
                    member += 1
                for along in range(3):
                    edges.homes[vertex, along] = BRICK * corner[along] + own[along] + 0.5
                vertex += 1
                edges.member_starts[vertex] = member
            for axis in range(3):
                if table.loops[case, 4 * axis] != NO_LOOP:
                    edges.of_quads[quad] = numbers[3 * ((own[0] * SAMPLES + own[1]) * SAMPLES + own[2]) + axis]
                    quad += 1
        edges.brick_starts[brick - start + 1] = count


# A bracket is how far along its edge each end is, with the value there; the last guess; and which end that moved.
_INSIDE, _OUTSIDE, _GUESS, _MOVED = 0, 2, 4, 5


@inline
def _open(bracket: Array, one: int, other: int) -> None:
    bracket[_INSIDE], bracket[_INSIDE + 1] = 0.0, (min(one, other) + 0.5) / STEPS_PER_CELL
    bracket[_OUTSIDE], bracket[_OUTSIDE + 1] = 1.0, (max(one, other) + 0.5) / STEPS_PER_CELL
    bracket[_MOVED] = 0.0


@kernel
def _guess(edges: Edges, unsettled: I64_1D, probes: F64_2D) -> None:
    """Four probes for each edge: a small step from the guess along each axis, and the guess itself."""
    for at in range(len(unsettled)):
        edge = unsettled[at]
        bracket: Array = edges.brackets[edge]
        share = bracket[_INSIDE + 1] / min(bracket[_INSIDE + 1] - bracket[_OUTSIDE + 1], -1e-300)
        bracket[_GUESS] = bracket[_INSIDE] + share * (bracket[_OUTSIDE] - bracket[_INSIDE])
        for axis in range(3):
            guess = edges.insides[axis, edge] + bracket[_GUESS] * edges.runs[axis, edge]
            for probe in range(4):
                probes[axis, 4 * at + probe] = guess + _GRADIENT_STEP * (probe == axis)


@kernel
def _narrow(edges: Edges, unsettled: I64_1D, probes: F64_2D, found: F64_1D, crossings: Crossings) -> int:
    count = 0
    for at in range(len(unsettled)):
        edge, value = unsettled[at], found[4 * at + 3]
        bracket, end = edges.brackets[edge], _INSIDE if value < 0.0 else _OUTSIDE
        if bracket[_MOVED] == end + 1:
            bracket[_OUTSIDE - end + 1] *= 0.5
        bracket[end], bracket[end + 1], bracket[_MOVED] = bracket[_GUESS], value, end + 1
        rises = found[4 * at] - value, found[4 * at + 1] - value, found[4 * at + 2] - value
        rise = length(rises)
        if rise < 1e-6 * _GRADIENT_STEP:
            rises, rise, value = (edges.runs[0, edge], edges.runs[1, edge], edges.runs[2, edge]), 1.0, 0.0
        gap = value * _GRADIENT_STEP / rise
        for axis in range(3):
            crossings.normals[axis, edge] = normal = rises[axis] / rise
            crossings.points[axis, edge] = probes[axis, 4 * at + 3] - normal * min(max(gap, -0.1), 0.1)
        unsettled[count] = edge
        count += abs(gap) > _NEAR_ENOUGH
    return count
