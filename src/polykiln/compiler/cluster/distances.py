"""The squared distances between the faces that a collapse would leave and the source's own points."""

import math

import numpy as np

from polykiln.compiler.cluster.patch import NONE, Patch, Trial, face_of, foot, index, others
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import (
    Vector,
    add,
    blend,
    load,
    load_face,
    scale,
    store,
)


@inline
def nearest_other_piece(patch: Patch, trial: Trial, point: int, enough: float) -> int:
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
def edge_error(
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
        distance, home = nearest_face(
            patch, trial, near, place if is_stranded else scale(add(here, place), 0.5), NONE, enough
        )
        worst, trial.homes[other] = max(worst, distance), home if is_stranded else NONE
    return worst


@inline
def drop_feet(patch: Patch, trial: Trial, corners: int, here: Vector, target: int) -> int:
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
def nearest_face(patch: Patch, trial: Trial, near: int, place: Vector, start: int, enough: float) -> tuple[float, int]:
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
def witness_error(patch: Patch, trial: Trial, corners: int, near: int, limits: tuple[float, float]) -> float:
    worst = 0.0
    for slot in range(corners):
        face = face_of(trial.fan[slot]) + 0
        witness, start = patch.first_witnesses[face], face if trial.feet[slot, 0] < math.inf else NONE
        while witness != NONE:
            place = load(patch.witnesses, index(witness))
            distance, trial.homes[witness] = nearest_face(patch, trial, near, place, start, limits[0])
            if distance > limits[1]:
                return distance
            worst, witness = max(worst, distance), patch.next_witnesses[witness]
    return worst


@inline
def overhang_of(patch: Patch, trial: Trial, corners: int, target: int) -> float:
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
