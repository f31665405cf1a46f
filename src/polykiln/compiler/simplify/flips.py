"""Turns the edge between two faces where the other diagonal lies nearer to the samples."""

from collections.abc import Callable

import numpy as np

from polykiln.compiler.simplify.bending import sag
from polykiln.compiler.simplify.loss import Loss, loss_of
from polykiln.compiler.simplify.samples import Matches, Samples, Shape
from polykiln.compiler.simplify.vertex_fit import MIN_FATNESS, fatness
from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, I32_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import run_ranges
from polykiln.geometry.grouping import group_by_key
from polykiln.geometry.topology import next_corner, previous_corner, twin_edges
from polykiln.geometry.vectors import Vector, add, area_normal, dot, length, load, nearest_on, normalize

# Facing a right angle away from the surface costs as much as this many typical distances.
FACING_COST = 1.0


def flip_edges(
    shape: Shape,
    samples: Samples,
    matches: Matches,
    loss: Loss,
    edge_costs: Callable[[Array], Array] | None,
    bending: F32_2D | None = None,
    typical: float = 0.0,
) -> int:
    """Changes `shape.faces`, each at most once, so that `shape.around` and the matches need renewing.

    `edge_costs` charges for an edge, given its middle. With `bending`, no new edge sags in motion by more than both
    the old one and the `typical` distance.
    """
    twins = twin_edges(shape.faces, len(shape.positions), shape.around)
    members, gains = group_by_key(matches.faces, len(shape.faces)), np.zeros(len(twins), np.float32)
    run_ranges(_weigh_flips, len(twins), shape, twins, samples, matches, *members, loss, gains, grain=2048)
    helpful = np.flatnonzero(gains > 0).astype(np.int32)
    opposite = np.roll(shape.faces, 1, axis=1).reshape(-1)
    if bending is not None:
        was, now = (
            sag(bending, shape.positions, ends[helpful], ends[twins[helpful]])
            for ends in (shape.faces.reshape(-1), opposite)
        )
        helpful = helpful[now <= np.maximum(was, typical)]
    if edge_costs:
        for ends, sign in ((shape.faces.reshape(-1), 1), (opposite, -1)):
            middles = 0.5 * (shape.positions[ends[helpful]] + shape.positions[ends[twins[helpful]]])
            gains[helpful] += sign * edge_costs(middles)
    helpful = helpful[gains[helpful] > 0]
    order = helpful[np.argsort(-gains[helpful], kind="stable")]
    return _flip(order, shape, twins, np.zeros(len(shape.faces), np.bool_), np.zeros(len(shape.positions), np.bool_))


@inline
def _vertex_at(shape: Shape, corner: int) -> int:
    return int(shape.faces[corner // 3, corner % 3])


@inline
def _quad(shape: Shape, corner: int, twin: int) -> tuple[int, int, int, int]:
    """The faces are (a, b, c) and (b, a, d); after a flip, (a, d, c) and (b, c, d)."""
    a, b = _vertex_at(shape, corner), _vertex_at(shape, next_corner(corner))
    return a, b, _vertex_at(shape, previous_corner(corner)), _vertex_at(shape, previous_corner(twin))


@inline
def _are_joined(shape: Shape, vertex: int, other: int) -> bool:
    joined = vertex == other
    for slot in range(shape.around.starts[vertex], shape.around.starts[vertex + 1]):
        for k in range(3):
            joined |= shape.faces[shape.around.corners[slot] // 3, k] == other
    return joined


@inline
def _judge_pair(a: Vector, b: Vector, c: Vector, d: Vector) -> tuple[Vector, Vector, float]:
    """The unit normals of (a, b, c) and (b, a, d), and the fatness of the thinner."""
    first, second = area_normal(a, b, c), area_normal(b, a, d)
    return normalize(first), normalize(second), min(fatness(a, b, c, length(first)), fatness(a, b, d, length(second)))


@kernel
def _weigh_flips(
    start: int,
    stop: int,
    shape: Shape,
    twins: I32_1D,
    samples: Samples,
    matches: Matches,
    starts: I32_1D,
    members: I32_1D,
    loss: Loss,
    gains: F32_1D,
) -> None:
    for corner in range(start, stop):
        twin = twins[corner] + 0
        if twin < corner:
            continue
        quad = _quad(shape, corner, twin)
        if _vertex_at(shape, twin) != quad[1] or _are_joined(shape, quad[2], quad[3]):
            continue
        # A new edge between locks could lay a face flat on a piece's end.
        if (shape.locked[quad[0]] and shape.locked[quad[1]]) or (shape.locked[quad[2]] and shape.locked[quad[3]]):
            continue
        a, b = load(shape.positions, quad[0]), load(shape.positions, quad[1])
        c, d = load(shape.positions, quad[2]), load(shape.positions, quad[3])
        was, now = _judge_pair(a, b, c, d), _judge_pair(d, c, a, b)
        mean = add(area_normal(a, b, c), area_normal(b, a, d))
        if now[2] < min(MIN_FATNESS, was[2]) or min(dot(now[0], mean), dot(now[1], mean)) <= 0.0:
            continue
        if dot(now[0], now[1]) < min(0.0, dot(was[0], was[1])):
            continue
        gain = total = 0.0
        for side in range(2):
            face = (twin if side else corner) // 3
            for slot in range(starts[face], starts[face + 1]):
                sample = members[slot] + 0
                point, normal = load(samples.points, sample), load(samples.normals, sample)
                first, second = nearest_on(point, d, c, a)[0], nearest_on(point, c, d, b)[0]
                turned = dot(normal, now[0] if first < second else now[1]) - dot(normal, was[1] if side else was[0])
                current = loss_of(loss, np.float64(matches.distances[sample]) ** 2)
                gain += samples.weights[sample] * (current - loss_of(loss, min(first, second)) + FACING_COST * turned)
                total += samples.weights[sample]
        # On a flat area nothing else decides, and fat triangles shade and unwrap best.
        gains[corner] = gain + total * (0.1 * (now[2] - was[2]) - 0.001)


@kernel
def _flip(order: I32_1D, shape: Shape, twins: I32_1D, flipped: BOOL_1D, gained_edge: BOOL_1D) -> int:
    count = 0
    for corner in order:
        twin = twins[corner] + 0
        first, second = corner // 3, twin // 3
        if flipped[first] or flipped[second]:
            continue
        _, _, c, d = _quad(shape, corner + 0, twin)
        if gained_edge[c] and gained_edge[d]:  # an earlier flip may have joined them
            continue
        shape.faces[first, (corner + 1) % 3], shape.faces[second, (twin + 1) % 3] = d, c
        flipped[first] = flipped[second] = gained_edge[c] = gained_edge[d] = True
        count += 1
    return count
