"""What one collapse costs: measured distances to the source's own points, and penalties for spoiling the mesh.

All costs are squared lengths. A test that is failed gives its cost at once, as a lower bound.
"""

import math

import numpy as np

from polykiln.compiler.cluster.looks import pair_wedges, squared_change
from polykiln.compiler.cluster.patch import NONE, Patch, Trial, face_of, foot, index, others
from polykiln.compiler.cluster.vertices import ABSENT
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import Vector, add, area_normal, dot, load, scale, store, subtract

# A 90 degree limit lets a fold build up over several collapses.
_FOLD_COSINE = math.cos(math.radians(75))
# Faces that turn less than this stay a height field over the old ones, so one direction's distance tells the other's.
_GENTLE_COSINE = math.cos(math.radians(30))
# Shares of the edge's length. They delay a collapse but are no part of its error, so nothing is ever stuck for good.
_FOLD_PENALTY, _PINCH_PENALTY, _DRAG_PENALTY = 0.5, 0.25, 0.1


@inline
def judge(
    patch: Patch, trial: Trial, sizes: tuple[int, int], point: int, target: int, limits: tuple[float, float]
) -> float:
    """`sizes` are from `gather`. `limits` are the error that has been reached already, and the cost to beat."""
    (corners, neighbours), (reached, limit) = sizes, limits
    here, there = load(patch.points, point), load(patch.points, target)
    move = dot(subtract(there, here), subtract(there, here))
    cosine, moved = _turn(patch, trial, corners, here, target)
    cost = _FOLD_PENALTY**2 * move * (cosine < _FOLD_COSINE)
    if cost > limit:
        return cost
    near, is_pinched, is_plain = _survey(patch, trial, neighbours, moved, point, target)
    cost = max(cost, _PINCH_PENALTY**2 * move * is_pinched)
    if pair_wedges(patch, trial, corners, target) and patch.uv_column != ABSENT:
        cost = max(cost, _DRAG_PENALTY**2 * move)
    if cost > limit:
        return cost
    if near == 0:
        near = _nearest_other_piece(patch, trial, point)
        if near == 0:
            return math.inf
    is_gentle = is_plain and not is_pinched and cosine > _GENTLE_COSINE

    store(patch.points, point, there)
    nearest = _drop_feet(patch, trial, corners, here, target)
    store(patch.points, point, here)
    error = squared_change(patch, trial, corners, nearest, move)
    if error > limit:
        return error
    store(patch.points, point, there)
    start = NONE if nearest == NONE else face_of(trial.fan[nearest]) + 0
    distance, trial.homes[point] = _nearest_face(patch, trial, near, here, start, reached)
    error = max(error, distance)
    if error <= limit:
        error = max(error, _witness_error(patch, trial, corners, near, limits))
    if error <= limit and not is_gentle:
        for slot in range(neighbours):
            middle = scale(add(here, load(patch.points, trial.ring[slot])), 0.5)
            error = max(error, _nearest_face(patch, trial, near, middle, NONE, reached)[0])
    store(patch.points, point, here)

    overhang = 0.0 if is_gentle or error > limit else _overhang(patch, trial, sizes, there)
    trial.found[0], trial.found[1] = max(error, overhang), overhang
    return max(cost, error, overhang)


@inline
def _turn(patch: Patch, trial: Trial, corners: int, here: Vector, target: int) -> tuple[float, int]:
    """The cosine of the most that a face turns. Lists the faces that move in `near`, and gives their number."""
    there, least, moved = load(patch.points, target), 1.0, 0
    for slot in range(corners):
        b, c = others(patch, trial.fan[slot])
        if b == target or c == target:
            continue
        trial.near[moved] = face_of(trial.fan[slot])
        moved += 1
        before = area_normal(here, load(patch.points, b), load(patch.points, c))
        after = area_normal(there, load(patch.points, b), load(patch.points, c))
        if dot(before, before) > 0:
            least = min(least, dot(before, after) / math.sqrt(dot(before, before) * dot(after, after) + 1e-300))
    return least, moved


@inline
def _survey(patch: Patch, trial: Trial, neighbours: int, near: int, point: int, target: int) -> tuple[int, bool, bool]:
    """Add the target's faces to `near`. Gives its size, whether sheets would meet, and whether the fan is a disc."""
    corner, common = patch.first_corners[target], 0
    while corner != NONE:
        if patch.is_alive[face_of(corner)]:
            b, c = others(patch, corner)
            trial.near[near] = face_of(corner)
            near += b != point and c != point
            for other in (b, c):
                trial.marks[other] = trial.uses[other] > 0
        corner = patch.next_corners[index(corner)]
    is_plain, has_border, joins_locks = True, False, False
    for slot in range(neighbours):
        other = index(trial.ring[slot])
        common += trial.marks[other]
        # The group across the border may have that edge already.
        joins_locks |= patch.is_locked[other] and other != target and not trial.marks[other]
        is_plain &= trial.uses[other] == 2
        has_border |= trial.uses[other] == 1
        trial.marks[other] = False
    is_pinched = common > trial.uses[target] or (has_border and trial.uses[target] != 1)
    return near, is_pinched or (joins_locks and patch.is_locked[target]), is_plain


@inline
def _nearest_other_piece(patch: Patch, trial: Trial, point: int) -> int:
    """For a piece that would vanish, `near` becomes the face that is left nearest to it, if any."""
    here, best = load(patch.points, point), math.inf
    for face in range(len(patch.faces)):
        a, b, c = patch.faces[face, 0], patch.faces[face, 1], patch.faces[face, 2]
        if not patch.is_alive[face] or a == point or b == point or c == point:
            continue
        apart = 0.0
        for axis in range(3):
            x, y, z = patch.points[a, axis], patch.points[b, axis], patch.points[c, axis]
            apart += max(min(x, y, z) - here[axis], here[axis] - max(x, y, z), 0.0) ** 2
        distance = foot(patch, face, here)[0] if apart < best else apart
        if distance < best:
            best, trial.near[0] = distance, face
    return int(best < math.inf)


@inline
def _drop_feet(patch: Patch, trial: Trial, corners: int, here: Vector, target: int) -> int:
    """Gives the slot of the nearest moved face."""
    nearest, best = NONE, math.inf
    for slot in range(corners):
        b, c = others(patch, trial.fan[slot])
        trial.feet[slot, 0] = math.inf
        if b != target and c != target:
            store(trial.feet, slot, foot(patch, face_of(trial.fan[slot]), here))
            if trial.feet[slot, 0] < best:
                nearest, best = slot, trial.feet[slot, 0]
    return nearest


@inline
def _nearest_face(patch: Patch, trial: Trial, near: int, place: Vector, start: int, enough: float) -> tuple[float, int]:
    """Among `near`, beginning with `start`, and content with any that is within `enough`."""
    best, home = math.inf, trial.near[0] + 0
    for slot in range(-1 if start != NONE else 0, near):
        face = start if slot < 0 else trial.near[slot] + 0
        if slot >= 0 and face == start:
            continue
        distance = foot(patch, face, place)[0]
        if distance < best:
            best, home = distance, face
            if best <= enough:
                break
    return best, home


@inline
def _witness_error(patch: Patch, trial: Trial, corners: int, near: int, limits: tuple[float, float]) -> float:
    worst = 0.0
    for slot in range(corners):
        face = face_of(trial.fan[slot]) + 0
        witness, start = patch.first_witnesses[face], face if trial.feet[slot, 0] < math.inf else NONE
        while witness != NONE:
            place = load(patch.witnesses, index(witness))
            distance, trial.homes[witness] = _nearest_face(patch, trial, near, place, start, limits[0])
            if distance > limits[1]:
                return distance
            worst, witness = max(worst, distance), patch.next_witnesses[witness]
    return worst


@inline
def _overhang(patch: Patch, trial: Trial, sizes: tuple[int, int], there: Vector) -> float:
    """How far the middles of the new edges lie from the faces that were there, and those from the source."""
    worst = 0.0
    for neighbour in range(sizes[1]):
        middle, best = scale(add(there, load(patch.points, trial.ring[neighbour])), 0.5), math.inf
        for slot in range(sizes[0]):
            face = face_of(trial.fan[slot])
            best = min(best, foot(patch, face, middle)[0] + np.float64(patch.overhangs[face]) ** 2)
            if best <= worst:
                break
        worst = max(worst, best)
    return worst
