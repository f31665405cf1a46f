"""Lays charts flat, as rigidly as possible (Liu et al. 2008), and refuses those that would overlap or starve a face.

A face's map is `z -> a z + b conj(z)`. Its rotation is the direction of `a`, and its scales are `|a| + |b|` and
`|a| - |b|`, the second of which is negative where the face is flipped.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from polykiln.compiler.unwrap.cholesky import Envelope, factorize, solve
from polykiln.compiler.unwrap.groups import group_starts, order_by
from polykiln.compiler.unwrap.overlap import Rim, is_embedded
from polykiln.compiler.unwrap.plane import C128_1D, direction, inner, scaled
from polykiln.compiler.unwrap.surface import FaceGraph
from polykiln.core.arrays import F64_1D, I32_1D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import parallel_map

# No face is shrunk below this share of its length in any direction, nor grown beyond its inverse.
MIN_SCALE = 0.45
# No chart wastes more than this share of its area: an L2 stretch of 1.1.
MAX_WASTE = 0.21
# A face shrunk below this is stiffened for the next round.
STIFFEN_BELOW = 0.6
MAX_ROUNDS = 6
STEPS_PER_ROUND = 4
# Later rounds seldom win back more than this factor of the waste, so a chart beyond it is given up at once.
HOPELESS = 1.6
# Room for the factor. Charts of the largest size need about 40 values for each face.
VALUES_PER_FACE = 160
FACES_PER_TASK = 1500


class _Faces(NamedTuple):
    """Over the whole mesh. Tasks write to their own faces only."""

    links: I32_1D
    gradients: C128_1D
    areas: F64_1D
    sweeps: I32_1D  # the last sweep that reached each face
    rotations: C128_1D
    weights: F64_1D
    unknowns: I32_1D  # per corner: its vertex within the chart
    points: C128_1D  # per corner


def flatten(graph: FaceGraph, labels: Array, max_wastes: F64_1D, gutter: float, points: C128_1D) -> F64_1D:
    """Flatten the faces of each label but -1, and return each chart's waste: its area times (squared L2 stretch - 1).

    A refused chart's waste is infinite. The others get their corners' `points`, at the area that they have on the
    surface, with parts that lie apart there kept `gutter` apart.
    """
    members = np.flatnonzero(labels >= 0)
    members = members[order_by(labels[members])]
    starts = group_starts(labels[members], len(max_wastes))
    count = len(labels)
    faces = _Faces(
        graph.links_within(labels),
        graph.gradients,
        graph.areas,
        np.zeros(count, np.int32),
        np.ones(count, np.complex128),
        graph.areas.copy(),
        np.full(3 * count, -1, np.int32),
        np.empty(3 * count, np.complex128),
    )
    wastes = max_wastes.copy()

    def run(span: tuple[int, int]) -> None:
        own_starts, own_wastes = starts[span[0] : span[1] + 1], wastes[span[0] : span[1]]
        largest = int(np.diff(own_starts).max())
        first, offsets, edges, following = np.empty((4, 3 * largest), np.int64)
        matrix = Envelope(first, offsets, np.empty(VALUES_PER_FACE * largest))
        queue, solution = np.empty(largest, np.int64), np.empty(3 * largest, np.complex128)
        rim = Rim(edges, following, graph.faces.ravel(), graph.positions, gutter, graph.thickness)
        _flatten_charts(own_starts, members, faces, queue, matrix, solution, rim, own_wastes)

    firsts = np.flatnonzero(np.diff(starts[:-1] // FACES_PER_TASK, prepend=-1))
    parallel_map(run, itertools.pairwise([*firsts, len(wastes)]))
    accepted = members[np.isfinite(wastes)[labels[members]]]
    points.reshape(-1, 3)[accepted] = faces.points.reshape(-1, 3).take(accepted, axis=0)
    return wastes


@inline
def _unfold(members: I64_1D, faces: _Faces, queue: I64_1D) -> bool:
    """Sweep inwards to find the middle, outwards to unfold from it, and across to leave a narrow order in `queue`.

    False where the chart is closed or in pieces.
    """
    links, sweeps = faces.links, faces.sweeps
    tail = 0
    for face in members:
        if min(links[3 * face], links[3 * face + 1], links[3 * face + 2]) < 0:
            queue[tail], sweeps[face] = face, 1
            tail += 1
    if tail == 0:
        return False
    for sweep in range(1, 4):
        if sweep > 1:
            queue[0], tail = queue[tail - 1], 1
            sweeps[queue[0]] = sweep
        head = 0
        while head < tail:
            face = queue[head]
            head += 1
            for edge in range(3 * face, 3 * face + 3):
                twin = links[edge]
                other = twin // 3
                if twin >= 0 and sweeps[other] < sweep:
                    queue[tail], sweeps[other] = other, sweep
                    tail += 1
                    if sweep == 2:
                        # The gradients of the two corners that face the edge point opposite ways.
                        here, there = 3 * face + (edge + 2) % 3, 3 * other + (twin + 2) % 3
                        turn = -faces.gradients[here] * faces.gradients[there].conjugate()
                        faces.rotations[other] = direction(faces.rotations[face] * turn)
    return tail == len(members)


@inline
def _number_vertices(order: I64_1D, faces: _Faces) -> int:
    """Give each fan of joined corners a number, in the order met."""
    links, unknowns = faces.links, faces.unknowns
    count = 0
    for face in order:
        for start in range(3 * face, 3 * face + 3):
            if unknowns[start] >= 0:
                continue
            corner = start
            while corner >= 0 and unknowns[corner] < 0:
                unknowns[corner] = count
                corner = links[corner - corner % 3 + (corner + 2) % 3]
            twin = links[start]
            while corner < 0 and twin >= 0:
                behind = twin - twin % 3 + (twin + 1) % 3
                unknowns[behind], twin = count, links[behind]
            count += 1
    return count


@inline
def _shape_matrix(order: I64_1D, unknowns: I32_1D, matrix: Envelope, size: int) -> int:
    """Reverse the numbers, which keeps the hub of a fan from filling the envelope. Returns the values needed."""
    for row in range(size):
        matrix.first[row] = row
    for face in order:
        lowest = size - 1 - max(unknowns[3 * face], unknowns[3 * face + 1], unknowns[3 * face + 2])
        for corner in range(3 * face, 3 * face + 3):
            row = size - 1 - unknowns[corner]
            unknowns[corner], matrix.first[row] = row, min(matrix.first[row], lowest)
    used = 0
    for row in range(size):
        matrix.offsets[row] = used - matrix.first[row]
        used += row + 1 - matrix.first[row]
    return used


@inline
def _assemble(order: I64_1D, faces: _Faces, matrix: Envelope, used: int) -> None:
    for index in range(used):
        matrix.values[index] = 0.0
    matrix.values[0] = 1.0  # holds the first vertex at the origin
    for face in order:
        for corner in range(3 * face, 3 * face + 3):
            for other in range(3 * face, 3 * face + 3):
                row, column = faces.unknowns[corner], faces.unknowns[other]
                if column <= row:
                    stiffness = faces.weights[face] * inner(faces.gradients[corner], faces.gradients[other])
                    matrix.values[matrix.offsets[row] + column] += stiffness


@inline
def _fit_points(order: I64_1D, faces: _Faces, factor: Envelope, size: int, points: C128_1D) -> None:
    for row in range(size):
        points[row] = 0j
    for face in order:
        pull = scaled(faces.rotations[face], faces.weights[face])
        for corner in range(3 * face, 3 * face + 3):
            points[faces.unknowns[corner]] += pull * faces.gradients[corner]
    solve(factor, size, points)


@inline
def _fit_rotations(order: I64_1D, faces: _Faces, points: C128_1D, stiffen: bool) -> tuple[float, float, float]:
    """Returns the waste, the worst scale, and the factor that restores the chart's area."""
    area = flat_area = stretch = 0.0
    worst = 1.0
    for face in order:
        a = b = 0j
        for corner in range(3 * face, 3 * face + 3):
            point, gradient = points[faces.unknowns[corner]], faces.gradients[corner]
            a += point * gradient.conjugate()
            b += point * gradient
        faces.rotations[face] = direction(a)
        if stiffen:
            mean, spread = 0.5 * math.sqrt(inner(a, a)), 0.5 * math.sqrt(inner(b, b))
            # A flipped face counts as a shrunk one here, since stiffening may yet right it.
            large, small = mean + spread, max(mean - spread, 0.8 * MIN_SCALE)
            area += faces.areas[face]
            flat_area += faces.areas[face] * large * small
            stretch += faces.areas[face] * 0.5 * (1.0 / (large * large) + 1.0 / (small * small))
            scale = min(small, 1.0 / large)
            worst = min(worst, scale)
            faces.weights[face] *= max(STIFFEN_BELOW / scale, 1.0) ** 3
    return stretch * flat_area / area - area, worst, math.sqrt(area / flat_area)


@kernel
def _flatten_charts(
    starts: I64_1D,
    members: I64_1D,
    faces: _Faces,
    queue: I64_1D,
    matrix: Envelope,
    points: C128_1D,
    rim: Rim,
    wastes: F64_1D,
) -> None:
    """`wastes` holds the limits on entry."""
    for chart in range(len(wastes)):
        max_waste, wastes[chart] = wastes[chart], math.inf
        if not _unfold(members[starts[chart] : starts[chart + 1]], faces, queue):
            continue
        order = queue[: starts[chart + 1] - starts[chart]]
        size = _number_vertices(order, faces)
        used = _shape_matrix(order, faces.unknowns, matrix, size)
        if used > VALUES_PER_FACE * len(order):
            continue
        waste = worst = resize = 0.0
        for _ in range(MAX_ROUNDS):
            _assemble(order, faces, matrix, used)
            factorize(matrix, size)
            for step in range(STEPS_PER_ROUND):
                _fit_points(order, faces, matrix, size, points)
                waste, worst, resize = _fit_rotations(order, faces, points, step == STEPS_PER_ROUND - 1)
            if (worst >= MIN_SCALE and waste <= max_waste) or not waste <= HOPELESS * max_waste:
                break
        for face in order:
            for corner in range(3 * face, 3 * face + 3):
                faces.points[corner] = scaled(points[faces.unknowns[corner]], resize)
        fits = worst >= MIN_SCALE and waste <= max_waste
        if len(order) == 1 or (fits and is_embedded(order, faces.links, faces.unknowns, faces.points, rim)):
            wastes[chart] = waste
