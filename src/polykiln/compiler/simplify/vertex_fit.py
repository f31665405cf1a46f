"""Moves vertices towards the samples: one reweighted point-to-plane least-squares step that folds no face."""

from typing import NamedTuple

import numpy as np

from polykiln.compiler.simplify.loss import Loss, stiffness_of
from polykiln.compiler.simplify.quadrics import solve
from polykiln.compiler.simplify.samples import Matches, Samples, Shape, is_inside
from polykiln.compiler.simplify.walls import FIRMNESS, on_walls
from polykiln.core.arrays import BOOL_1D, F32_2D, F64_2D, F64_3D, I32_1D
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import run_ranges
from polykiln.geometry.grouping import group_by_key
from polykiln.geometry.topology import next_corner, previous_corner
from polykiln.geometry.vectors import (
    Vector,
    add,
    add_scaled,
    area_normal,
    blend,
    dot,
    length,
    load,
    load_face,
    normalize,
    scale,
    store,
    subtract,
)

SWEEPS = 3
# An outline follows the highest points, so a mesh that straddles the source looks too fat. This sets it in a little.
OUTSIDE_WEIGHT = 1.5
# A face may lean this far from the surface that it stands for (the cosine), so that rays from it find that surface.
MIN_AGREEMENT = 0.5
# Twice the area over the summed squared edges: 0.29 when equilateral, and this at about 1 to 50.
MIN_FATNESS = 0.01
_VERTICES_PER_TASK = 8192


class FaceSums(NamedTuple):
    """Each face's share of the normal equations. The tables are 3 by 3, over its corners."""

    normals: F64_2D
    surface_normals: F64_2D  # the mean of its samples'
    inertia: F64_2D  # per corner, what damping goes by: a wall's firmness must not keep a vertex from sliding along it
    over: F64_3D  # samples over the face pull along its normal
    beside: F64_3D  # the rest pull it straight towards them
    pull: F64_3D  # per corner, a vector


def fit_vertices(
    shape: Shape, pulls: list[tuple[Samples, Matches]], loss: Loss, *, damping: float, reach: float
) -> None:
    """Moves `shape.positions` by at most `reach`. More `damping` keeps vertices from sliding along the surface."""
    count = len(shape.faces)
    sums = FaceSums(*np.zeros((3, count, 3)), *np.zeros((3, count, 3, 3)))
    for samples, matches in pulls:
        members = group_by_key(matches.faces, count)
        is_on_wall = on_walls(shape, samples, matches)
        run_ranges(_sum_faces, count, shape, samples, matches, is_on_wall, *members, loss, sums, grain=1024)
    before = shape.positions.copy()
    for _ in range(SWEEPS):
        run_ranges(_relax, len(before), shape, before, sums, damping, reach, False, grain=_VERTICES_PER_TASK)
        if len(before) > _VERTICES_PER_TASK:
            _relax(0, len(before), shape, before, sums, damping, reach, True)


@inline
def fatness(a: Vector, b: Vector, c: Vector, twice_area: float) -> float:
    ab, bc, ca = subtract(b, a), subtract(c, b), subtract(a, c)
    return twice_area / (dot(ab, ab) + dot(bc, bc) + dot(ca, ca) + 1e-300)


@kernel
def _sum_faces(
    start: int,
    stop: int,
    shape: Shape,
    samples: Samples,
    matches: Matches,
    is_on_wall: BOOL_1D,
    starts: I32_1D,
    members: I32_1D,
    loss: Loss,
    sums: FaceSums,
) -> None:
    for face in range(start, stop):
        a, b, c = load_face(shape.positions, shape.faces, face)
        normal = normalize(area_normal(a, b, c))
        surface_normal = scale(normal, 1e-30)
        for slot in range(starts[face], starts[face + 1]):
            sample = members[slot] + 0
            u, v = np.float64(matches.barycentrics[sample, 0]), np.float64(matches.barycentrics[sample, 1])
            gap = subtract(load(samples.points, sample), blend(a, b, c, u, v))
            weight = samples.weights[sample] * stiffness_of(loss, dot(gap, gap))
            weight *= OUTSIDE_WEIGHT if dot(gap, normal) < 0.0 else 1.0
            surface_normal = add_scaled(surface_normal, load(samples.normals, sample), samples.weights[sample] + 0.0)
            is_over = dot(gap, normal) ** 2 >= 0.7 * dot(gap, gap) or is_inside(u, v)
            table, gap = (sums.over, scale(normal, dot(gap, normal))) if is_over else (sums.beside, gap)
            shares = (1.0 - u - v, u, v)
            firm = weight * FIRMNESS if is_over and is_on_wall[sample] else weight
            for k in range(3):
                sums.inertia[face, k] += weight * shares[k] * shares[k] * is_over
                for axis in range(3):
                    table[face, k, axis] += firm * shares[k] * shares[axis]
                    sums.pull[face, k, axis] += firm * shares[k] * gap[axis]
        store(sums.normals, face, normal)
        store(sums.surface_normals, face, normalize(surface_normal))


@kernel
def _relax(
    start: int, stop: int, shape: Shape, before: F32_2D, sums: FaceSums, damping: float, reach: float, between: bool
) -> None:
    """A Gauss-Seidel sweep. Vertices with a neighbour in another task's range wait for the sweep `between` them."""
    for vertex in range(start, stop):
        first, last = shape.around.starts[vertex], shape.around.starts[vertex + 1]
        is_between = False
        for slot in range(first, last):
            for k in range(3):
                neighbour = shape.faces[shape.around.corners[slot] // 3, k]
                is_between |= neighbour // _VERTICES_PER_TASK != vertex // _VERTICES_PER_TASK
        if is_between != between or shape.locked[vertex]:
            continue
        diagonal = mixed = pull = (0.0, 0.0, 0.0)
        evenly = 0.0
        for slot in range(first, last):
            face, own = divmod(shape.around.corners[slot] + 0, 3)
            x, y, z = normal = load(sums.normals, face)
            diagonal = add_scaled(diagonal, (x * x, y * y, z * z), sums.over[face, own, own])
            mixed = add_scaled(mixed, (x * y, x * z, y * z), sums.over[face, own, own])
            evenly += sums.beside[face, own, own] + damping * sums.inertia[face, own]
            pull = add(pull, load(sums.pull[face], own))
            for k in range(3):
                if k != own:
                    neighbour = shape.faces[face, k] + 0
                    shift = subtract(load(shape.positions, neighbour), load(before, neighbour))
                    pull = add_scaled(pull, normal, -sums.over[face, own, k] * dot(shift, normal))
                    pull = add_scaled(pull, shift, -sums.beside[face, own, k])
        shift = solve(diagonal, mixed, evenly, pull)
        wanted = add_scaled(load(before, vertex), shift, min(1.0, reach / (length(shift) + 1e-300)))
        step = subtract(wanted, load(shape.positions, vertex))
        for _ in range(3):
            moved = add(load(shape.positions, vertex), step)
            if _may_move(shape, sums, vertex, moved):
                store(shape.positions, vertex, moved)
                break
            step = scale(step, 0.4)


@inline
def _may_move(shape: Shape, sums: FaceSums, vertex: int, moved: Vector) -> bool:
    """No face may be pushed past a limit, or further past it."""
    position = load(shape.positions, vertex)
    for slot in range(shape.around.starts[vertex], shape.around.starts[vertex + 1]):
        corner = shape.around.corners[slot] + 0
        face = corner // 3
        b = load(shape.positions, shape.faces[face, next_corner(corner) - 3 * face] + 0)
        c = load(shape.positions, shape.faces[face, previous_corner(corner) - 3 * face] + 0)
        was, now, surface = area_normal(position, b, c), area_normal(moved, b, c), load(sums.surface_normals, face)
        size_was, size_now = length(was), length(now)
        if dot(now, surface) < size_now * min(MIN_AGREEMENT, dot(was, surface) / (size_was + 1e-300)):
            return False
        if dot(now, load(sums.normals, face)) < 0.8 * size_now * (size_was > 0.0):
            return False
        if fatness(moved, b, c, size_now) < min(MIN_FATNESS, fatness(position, b, c, size_was)):
            return False
    return True
