"""Where the surface crosses the edges of some bricks' cells, and which way it faces there."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, I32_1D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.synth.sdf.cases import NO_LOOP, Cases, cases
from polykiln.synth.sdf.cells import Cells, coordinates_of
from polykiln.synth.sdf.octree import BRICK
from polykiln.synth.sdf.signs import SAMPLES, STEPS_PER_CELL

# The field, in cells, at three rows of coordinates, given the first column of each brick.
Sampler = Callable[[I64_1D, F64_2D], F64_1D]

# In cells. What is left is taken up along the normal.
_NEAR_ENOUGH, _MOST_TRIES = 2e-3, 12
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
    starts, brackets, count = edges.brick_starts, edges.brackets, edges.brick_starts[-1]
    points, values, unsettled = np.empty((3, count)), np.empty(count), np.arange(count)
    for _ in range(_MOST_TRIES):
        guesses = np.empty((3, len(unsettled)))
        _guess(edges, unsettled, brackets, points, guesses)
        found = sample(np.searchsorted(unsettled, starts), guesses)
        unsettled = unsettled[: _narrow(unsettled, found, brackets, values)]
        if not len(unsettled):
            break
    probes, normals = np.empty((3, 3 * count)), np.empty((3, count))
    _step_aside(points, probes)
    _settle(edges, values, sample(3 * starts, probes), points, normals)
    return Crossings(points, normals)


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
def _guess(edges: Edges, unsettled: I64_1D, brackets: F64_2D, points: F64_2D, guesses: F64_2D) -> None:
    for at in range(len(unsettled)):
        edge = unsettled[at]
        bracket: Array = brackets[edge]
        share = bracket[_INSIDE + 1] / min(bracket[_INSIDE + 1] - bracket[_OUTSIDE + 1], -1e-300)
        bracket[_GUESS] = bracket[_INSIDE] + share * (bracket[_OUTSIDE] - bracket[_INSIDE])
        for axis in range(3):
            points[axis, edge] = guesses[axis, at] = (
                edges.insides[axis, edge] + bracket[_GUESS] * edges.runs[axis, edge]
            )


@kernel
def _narrow(unsettled: I64_1D, found: F64_1D, brackets: F64_2D, values: F64_1D) -> int:
    count = 0
    for at in range(len(found)):
        edge = unsettled[at]
        bracket, end = brackets[edge], _INSIDE if found[at] < 0.0 else _OUTSIDE
        if bracket[_MOVED] == end + 1:
            bracket[_OUTSIDE - end + 1] *= 0.5
        bracket[end], bracket[end + 1], bracket[_MOVED] = bracket[_GUESS], found[at], end + 1
        values[edge], unsettled[count] = found[at], edge
        count += abs(found[at]) > _NEAR_ENOUGH
    return count


@kernel
def _step_aside(points: F64_2D, probes: F64_2D) -> None:
    for axis in range(3):
        for edge in range(points.shape[1]):
            for step in range(3):
                probes[axis, 3 * edge + step] = points[axis, edge] + _GRADIENT_STEP * (step == axis)


@kernel
def _settle(edges: Edges, values: F64_1D, probed: F64_1D, points: F64_2D, normals: F64_2D) -> None:
    for edge in range(len(values)):
        value = values[edge]
        x, y, z = probed[3 * edge] - value, probed[3 * edge + 1] - value, probed[3 * edge + 2] - value
        rise = np.sqrt(x * x + y * y + z * z)
        if rise < 1e-6 * _GRADIENT_STEP:
            x, y, z, rise, value = edges.runs[0, edge], edges.runs[1, edge], edges.runs[2, edge], 1.0, 0.0
        normals[0, edge], normals[1, edge], normals[2, edge] = x / rise, y / rise, z / rise
        for axis in range(3):
            points[axis, edge] -= normals[axis, edge] * min(max(value * _GRADIENT_STEP / rise, -0.1), 0.1)
