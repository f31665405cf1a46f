"""Half-edge collapses under a rising limit. Quadrics say what is worth trying, and judging.py measures it."""

import math

from polykiln.compiler.cluster.frontier import WITNESSES
from polykiln.compiler.cluster.judging import judge
from polykiln.compiler.cluster.patch import (
    NONE,
    Patch,
    Trial,
    face_of,
    foot,
    gather,
    index,
    link_witness,
    others,
    release,
)
from polykiln.compiler.simplify.quadrics import AREA, QUADRIC, load_quadric, moved, store_quadric, with_plane
from polykiln.core.arrays import F32_2D, F64_1D, I32_1D
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.vectors import area_normal, cross, dot, length, load, load_face, normalize, subtract

# On a smooth surface, a collapse strays a little less far than its target lies from the old planes.
_QUADRIC_SHARE = 0.7
# On a flat one, short edges go first, which keeps triangles in shape.
_LENGTH_SHARE = 0.002
# The limit's rise from one sweep to the next.
_RISE = 1.07
# After a neighbour's collapse, a point waits until the limit has risen this much at most.
_WAKE = 1.2
# The last of the way to the goal is given up if it would multiply the error by more than this.
_LAST_SHARE, _MOST_LAST_RISE = 0.4, 2.0
_MOST_TARGETS = 8
# A pole is slow to judge, and sheds its faces as its neighbours go.
_MOST_FAN = 32


@kernel
def collapse(patch: Patch, trial: Trial, costs: F64_1D, goal: int, least_error: float, most_error: float) -> float:
    """Collapse until `goal` faces are left, or nothing more is worth it. Gives the error, within those bounds."""
    _prepare(patch, trial, costs)
    alive, reached, limit = len(patch.faces), least_error**2, 0.0
    ceiling = most_error**2
    while alive > goal:
        least = math.inf
        for point in range(len(costs)):
            least = min(least, costs[point])
        if least == math.inf or least > ceiling:
            break
        limit = min(max(limit * _RISE**2, least, reached / 4), ceiling)
        for point in range(len(costs)):
            if costs[point] > limit or alive <= goal:
                continue
            corners, neighbours = gather(patch, trial, point)
            _guess(patch, trial, point, corners, neighbours)
            costs[point] = math.inf
            for _ in range(min(neighbours, _MOST_TARGETS)):
                slot = _cheapest(trial, neighbours)
                cost, target = trial.guesses[slot], trial.ring[slot] + 0
                if cost > limit:
                    costs[point] = min(costs[point], cost)
                    break
                cost = judge(patch, trial, (corners, neighbours), point, target, (reached, limit))
                if cost <= limit:
                    reached, alive = max(reached, trial.found[0]), alive - trial.uses[target]
                    _commit(patch, trial, corners, point, target)
                    _wake(patch, trial, costs, neighbours, limit)
                    costs[point] = math.inf
                    break
                costs[point], trial.guesses[slot] = min(costs[point], cost), math.inf
                _note_refusal(trial, point, target, cost)
            release(trial, neighbours)
        if alive - goal <= _LAST_SHARE * (len(patch.faces) - goal):
            ceiling = min(ceiling, _MOST_LAST_RISE**2 * max(limit, reached))
    return math.sqrt(reached)


@kernel
def conclude(patch: Patch, points: I32_1D, places: I32_1D, traces: F32_2D, farthest: F64_1D) -> None:
    """Point each wedge at its last heir, give the point that it ends at, and keep each face's farthest witnesses."""
    for wedge in range(len(points)):
        heir, place = patch.wedge_heirs[wedge], points[wedge]
        while patch.wedge_heirs[heir] != heir:
            heir = patch.wedge_heirs[heir]
        while patch.point_heirs[place] != place:
            place = patch.point_heirs[place]
        patch.wedge_heirs[wedge], places[wedge] = heir, place
    for face in range(len(patch.faces)):
        if not patch.is_alive[face]:
            continue
        traces[face, 0], witness = patch.overhangs[face], patch.first_witnesses[face]
        for slot in range(WITNESSES):
            farthest[slot] = -1.0
        while witness != NONE:
            distance, slot = foot(patch, face, load(patch.witnesses, witness))[0], 0
            for other in range(1, WITNESSES):
                slot = other if farthest[other] < farthest[slot] else slot
            if distance > farthest[slot]:
                farthest[slot] = distance
                for axis in range(3):
                    traces[face, 1 + 3 * slot + axis] = patch.witnesses[witness, axis]
            witness = patch.next_witnesses[witness]


@inline
def _prepare(patch: Patch, trial: Trial, costs: F64_1D) -> None:
    for face in range(len(patch.faces)):
        a, b, c = load_face(patch.points, patch.faces, face)
        normal = area_normal(a, b, c)
        weight, normal = math.sqrt(length(normal)), normalize(normal)
        for side in range(3):
            point, corner = index(patch.faces[face, side]), 3 * face + side
            patch.next_corners[corner], patch.first_corners[point] = patch.first_corners[point], corner
            store_quadric(patch.points, point, with_plane(load_quadric(patch.points, point), normal, weight))
            patch.points[point, AREA] += weight
        for slot in range(WITNESSES):
            witness = len(patch.points) + WITNESSES * face + slot
            if not math.isnan(patch.witnesses[witness, 0]):
                link_witness(patch, witness, face)
    for point in range(len(patch.points)):
        costs[point] = math.inf
        if not patch.is_locked[point]:
            corners, neighbours = gather(patch, trial, point)
            if neighbours != corners:
                _add_border_planes(patch, trial, point, corners)
            _guess(patch, trial, point, corners, neighbours)
            costs[point] = trial.guesses[_cheapest(trial, neighbours)]
            release(trial, neighbours)


@inline
def _add_border_planes(patch: Patch, trial: Trial, point: int, corners: int) -> None:
    here = load(patch.points, point)
    for slot in range(corners):
        b, c = others(patch, trial.fan[slot])
        normal = area_normal(here, load(patch.points, b), load(patch.points, c))
        for other in (b, c):
            if trial.uses[other] == 1:
                outward = normalize(cross(subtract(load(patch.points, other), here), normal))
                quadric = with_plane(load_quadric(patch.points, point), outward, math.sqrt(length(normal)))
                store_quadric(patch.points, point, quadric)


@inline
def _guess(patch: Patch, trial: Trial, point: int, corners: int, neighbours: int) -> None:
    here, quadric = load(patch.points, point), load_quadric(patch.points, point)
    per_area = _QUADRIC_SHARE**2 / (patch.points[point, AREA] + 1e-200)
    per_length = _LENGTH_SHARE**2 if corners <= _MOST_FAN else 1.0
    for slot in range(neighbours):
        offset = subtract(load(patch.points, index(trial.ring[slot])), here)
        trial.guesses[slot] = abs(moved(quadric, offset)[3]) * per_area + dot(offset, offset) * per_length
        for at in range(trial.refusal_counts[point]):
            if trial.refusals[point, 2 * at] == trial.ring[slot]:
                trial.guesses[slot] = max(trial.guesses[slot], trial.refusals[point, 2 * at + 1])


@inline
def _note_refusal(trial: Trial, point: int, target: int, cost: float) -> None:
    at = trial.refusal_counts[point]
    if 2 * at < trial.refusals.shape[1] and cost < math.inf:
        trial.refusals[point, 2 * at], trial.refusals[point, 2 * at + 1] = target, cost
        trial.refusal_counts[point] += 1


@inline
def _cheapest(trial: Trial, neighbours: int) -> int:
    best = 0
    for slot in range(1, neighbours):
        best = slot if trial.guesses[slot] < trial.guesses[index(best)] else best
    return best


@inline
def _commit(patch: Patch, trial: Trial, corners: int, point: int, target: int) -> None:
    displaced = NONE
    for slot in range(corners):
        corner = trial.fan[slot]
        face, wedge, (b, c) = face_of(corner), patch.wedges[corner], others(patch, corner)
        patch.wedge_heirs[wedge] = patch.wedges[corner] = trial.partners[wedge]
        if b == target or c == target:
            patch.is_alive[face] = False
        else:
            patch.faces[face, corner % 3] = target
            patch.next_corners[corner], patch.first_corners[target] = patch.first_corners[target], corner
            patch.overhangs[face] = max(patch.overhangs[face], math.sqrt(trial.found[1]))
        witness, patch.first_witnesses[face] = patch.first_witnesses[face], NONE
        while witness != NONE:
            following = patch.next_witnesses[witness]
            patch.next_witnesses[witness], displaced, witness = displaced, witness, following
    while displaced != NONE:
        following = patch.next_witnesses[displaced]
        link_witness(patch, displaced, trial.homes[displaced])
        displaced = following
    link_witness(patch, point, trial.homes[point])
    patch.first_corners[point], patch.point_heirs[point] = NONE, target
    offset = subtract(load(patch.points, target), load(patch.points, point))
    store_quadric(patch.points, point, moved(load_quadric(patch.points, point), offset))
    for column in range(QUADRIC, AREA + 1):
        patch.points[target, column] += patch.points[point, column]


@inline
def _wake(patch: Patch, trial: Trial, costs: F64_1D, neighbours: int, limit: float) -> None:
    """A neighbour may have a new way to go, so it is tried again soon. One with no face left becomes a witness."""
    for slot in range(neighbours):
        other = index(trial.ring[slot])
        if trial.homes[other] != NONE:
            link_witness(patch, other, trial.homes[other])
        if not patch.is_locked[other]:
            costs[other] = min(costs[other], limit * _WAKE**2)
            trial.refusal_counts[other] = 0
