"""What one collapse costs: measured distances to the source's own points, and penalties for spoiling the mesh.

All costs are squared lengths. A test that is failed gives its cost at once, as a lower bound.
"""

import math

import numpy as np

from polykiln.compiler.cluster.looks import pair_wedges, squared_change
from polykiln.compiler.cluster.patch import NONE, Patch, Trial, face_of, foot, index, others
from polykiln.compiler.cluster.vertices import ABSENT
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import (
    Vector,
    add,
    area_normal,
    blend,
    dot,
    load,
    load_face,
    normalize,
    scale,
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
        near = _nearest_other_piece(patch, trial, point, max(reached, move / 16))
        if near == 0:
            return math.inf
    is_gentle = is_plain and not is_pinched and cosine >= _FOLD_COSINE and lift <= _GENTLE_LIFT**2 * limit

    store(patch.points, point, there)
    nearest = _drop_feet(patch, trial, corners, here, target)
    store(patch.points, point, here)
    error = squared_change(patch, trial, corners, nearest, target, move)
    if error > limit:
        return error
    store(patch.points, point, there)
    start = NONE if nearest == NONE else face_of(trial.fan[nearest]) + 0
    if nearest != NONE and trial.feet[nearest, 0] <= reached:
        distance, trial.homes[point] = trial.feet[nearest, 0], start
    else:
        distance, trial.homes[point] = _nearest_face(patch, trial, near, here, start, reached)
    error = max(error, distance)
    if error <= limit:
        error = max(error, _witness_error(patch, trial, corners, near, limits))
    if error <= limit and not is_gentle:
        error = max(error, _edge_error(patch, trial, (corners, neighbours, near), (point, target), here, reached))
    store(patch.points, point, here)

    overhang = 0.0 if is_gentle or error > limit else _overhang(patch, trial, corners, target)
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


@inline
def _nearest_other_piece(patch: Patch, trial: Trial, point: int, enough: float) -> int:
    """For a piece that would vanish, `near` becomes the face that is left nearest to it, if any."""
    here, best, count, own = load(patch.points, point), math.inf, len(patch.faces), face_of(trial.fan[0])
    known = trial.refuges[point]
    if known != NONE and patch.is_alive[known] and not _has(patch, known, point):
        trial.near[0] = known
        return 1
    # Outward from its own face, since those near in the order are near in space.
    for step in range(1, count):
        face = own + (step + 1) // 2 * (1 if step & 1 else -1)
        face = index(face + count * ((face < 0) - (face >= count)))
        if not patch.is_alive[face] or _has(patch, face, point):
            continue
        a, b, c = load_face(patch.points, patch.faces, face)
        apart = _gap(here[0], a[0], b[0], c[0]) + _gap(here[1], a[1], b[1], c[1]) + _gap(here[2], a[2], b[2], c[2])
        distance = foot(patch, face, here)[0] if apart < best else apart
        if distance < best:
            best, trial.near[0], trial.refuges[point] = distance, face, face
            if best <= enough:
                break
    return int(best < math.inf)


@inline
def _has(patch: Patch, face: int, point: int) -> bool:
    return bool(patch.faces[face, 0] == point or patch.faces[face, 1] == point or patch.faces[face, 2] == point)


@inline
def _gap(place: float, a: float, b: float, c: float) -> float:
    return max(min(a, b, c) - place, place - max(a, b, c), 0.0) ** 2


@inline
def _edge_error(
    patch: Patch, trial: Trial, sizes: tuple[int, int, int], edge: tuple[int, int], here: Vector, enough: float
) -> float:
    """At the middles of the point's edges, or at the far end where that loses its last face and becomes a witness."""
    (corners, neighbours, near), (point, target), worst = sizes, edge, 0.0
    for slot in range(neighbours):
        other = index(trial.ring[slot])
        corner, place = patch.first_corners[other], load(patch.points, other)
        while corner != NONE:
            face = face_of(corner)
            if patch.is_alive[face] and not (_has(patch, face, point) and _has(patch, face, target)):
                break
            corner = patch.next_corners[corner]
        is_stranded = corner == NONE and (other != target or trial.uses[target] == corners)
        distance, home = _nearest_face(
            patch, trial, near, place if is_stranded else scale(add(here, place), 0.5), NONE, enough
        )
        worst, trial.homes[other] = max(worst, distance), home if is_stranded else NONE
    return worst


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
def _overhang(patch: Patch, trial: Trial, corners: int, target: int) -> float:
    """How far the moved faces and their new edges, at their middles, lie from the old faces and so from the source."""
    worst = 0.0
    for slot in range(corners):
        b, c = others(patch, trial.fan[slot])
        if b == target or c == target:
            continue
        there, ahead, behind = load(patch.points, target), load(patch.points, b), load(patch.points, c)
        # Each edge is ahead in one face and behind in the next, unless it is on a border.
        for sample in range(2 + (trial.uses[c] == 1)):
            u, v = (1 / 3, 1 / 3) if sample == 0 else (0.5, 0.0) if sample == 1 else (0.0, 0.5)
            middle, best = blend(there, ahead, behind, u, v), math.inf
            for step in range(corners):
                face = face_of(trial.fan[slot + step - corners * (slot + step >= corners)])
                best = min(best, foot(patch, face, middle)[0] + np.float64(patch.overhangs[face]) ** 2)
                if best <= worst:
                    break
            worst = max(worst, best)
    return worst
