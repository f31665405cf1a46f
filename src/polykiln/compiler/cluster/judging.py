"""What one collapse costs: its distances and its change of look, and penalties for spoiling the mesh.

All costs are squared lengths. A test that is failed gives its cost at once, as a lower bound.
"""

import math

from polykiln.compiler.cluster.distances import (
    drop_feet,
    edge_error,
    nearest_face,
    nearest_other_piece,
    overhang_of,
    witness_error,
)
from polykiln.compiler.cluster.looks import pair_wedges, squared_change
from polykiln.compiler.cluster.patch import NONE, Patch, Trial, face_of, index, others
from polykiln.compiler.cluster.vertices import ABSENT
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import (
    Vector,
    area_normal,
    dot,
    load,
    normalize,
    store,
    subtract,
)

# A 90 degree limit lets a fold build up over several collapses.
_FOLD_COSINE = math.cos(math.radians(75))
# A new edge's middle is half as far from an old face's plane as the target is. So where the target is within this many
# times the limit of them all, no edge can stray far, and measuring the points is enough.
_GENTLE_LIFT = 3.0
_RIM_COSINE = 0.2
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
    cosine, lift, moved = _turn(patch, trial, corners, here, target)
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
        near = nearest_other_piece(patch, trial, point, max(reached, move / 16))
        if near == 0:
            return math.inf
    is_gentle = is_plain and not is_pinched and cosine >= _FOLD_COSINE and lift <= _GENTLE_LIFT**2 * limit

    store(patch.points, point, there)
    nearest = drop_feet(patch, trial, corners, here, target)
    store(patch.points, point, here)
    error = squared_change(patch, trial, corners, nearest, target, move)
    if error > limit:
        return error
    store(patch.points, point, there)
    start = NONE if nearest == NONE else face_of(trial.fan[nearest]) + 0
    if nearest != NONE and trial.feet[nearest, 0] <= reached:
        distance, trial.homes[point] = trial.feet[nearest, 0], start
    else:
        distance, trial.homes[point] = nearest_face(patch, trial, near, here, start, reached)
    error = max(error, distance)
    if error <= limit:
        error = max(error, witness_error(patch, trial, corners, near, limits))
    if error <= limit and not is_gentle:
        error = max(error, edge_error(patch, trial, (corners, neighbours, near), (point, target), here, reached))
    store(patch.points, point, here)

    overhang = 0.0 if is_gentle or error > limit else overhang_of(patch, trial, corners, target)
    trial.found[0], trial.found[1] = max(error, overhang), overhang
    return max(cost, error, overhang)


@inline
def _turn(patch: Patch, trial: Trial, corners: int, here: Vector, target: int) -> tuple[float, float, int]:
    """The cosine of the most that a face turns, the most that one lifts, and how many move. `near` gets those."""
    there, least, lift, moved = load(patch.points, target), 1.0, 0.0, 0
    first = (0.0, 0.0, 0.0)
    for slot in range(corners):
        b, c = others(patch, trial.fan[slot])
        before = normalize(area_normal(here, load(patch.points, b), load(patch.points, c)))
        first = before if slot == 0 else first
        # On the rim of a thin plate, a move within its plane changes the outline.
        lift = max(lift, dot(before, subtract(there, here)) ** 2 if dot(before, first) > _RIM_COSINE else math.inf)
        if b != target and c != target:
            trial.near[moved] = face_of(trial.fan[slot])
            moved += 1
            if dot(before, before) > 0:
                least = min(
                    least, dot(before, normalize(area_normal(there, load(patch.points, b), load(patch.points, c))))
                )
    return least, lift, moved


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
        trial.marks[other], trial.homes[other] = False, NONE
    is_pinched = common > trial.uses[target] or (has_border and trial.uses[target] != 1)
    return near, is_pinched or (joins_locks and patch.is_locked[target]), is_plain
