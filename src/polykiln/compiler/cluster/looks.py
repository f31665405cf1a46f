"""How much a collapse changes the shading, as a length that can stand beside a distance."""

import math

import numpy as np

from polykiln.compiler.cluster.patch import NONE, Patch, Trial, face_of, index, others
from polykiln.compiler.cluster.vertices import ABSENT, MATERIAL, NORMAL
from polykiln.core.kernels import inline
from polykiln.geometry.topology import next_corner, previous_corner
from polykiln.geometry.vectors import Vector, area_normal, blend, dot, length, load, load_face, normalize, subtract

# A change of one in a normal or a colour, over a face, counts as these shares of that face's size.
_NORMAL_WEIGHT, _COLOR_WEIGHT = 0.4, 2.0
# A texture or a sharp border may slide twice as far as the surface may stray.
_SLIDE_WEIGHT = 0.5
# A face that grows more than this, as a bevel's does over the plate beside it, counts by its new size.
_USUAL_GROWTH = 2.0
_TORN = -2


@inline
def pair_wedges(patch: Patch, trial: Trial, corners: int, target: int) -> bool:
    """A wedge becomes the one that it shares a dying face with. With none, or two, it keeps its own attributes.

    Says whether any does that.
    """
    for slot in range(corners):
        trial.partners[patch.wedges[trial.fan[slot]]] = NONE
    for slot in range(corners):
        corner = trial.fan[slot]
        face, wedge = face_of(corner), patch.wedges[corner]
        for side in range(3):
            if patch.faces[face, side] == target:
                partner = patch.wedges[3 * face + side]
                is_agreed = trial.partners[wedge] == NONE or trial.partners[wedge] == partner
                trial.partners[wedge] = partner if is_agreed else _TORN
    is_dragged = False
    for slot in range(corners):
        wedge = patch.wedges[trial.fan[slot]]
        if trial.partners[wedge] < 0:
            trial.partners[wedge], is_dragged = wedge, True
    return is_dragged


@inline
def squared_change(patch: Patch, trial: Trial, corners: int, nearest: int, target: int, squared_move: float) -> float:
    """The most over the point's wedges, each against the nearest of its own moved faces. `nearest` is of them all."""
    worst = 0.0
    for first in range(corners):
        wedge, best, is_new = patch.wedges[trial.fan[first]], first, True
        for slot in range(corners):
            if patch.wedges[trial.fan[slot]] == wedge:
                if slot < first:
                    is_new = False
                    break
                if trial.feet[slot, 0] < trial.feet[best, 0]:
                    best = slot
        if not is_new:
            continue
        corner = trial.fan[best]
        a, b, c = load_face(patch.points, patch.faces, face_of(corner))
        area, retreat = length(area_normal(a, b, c)), trial.feet[best, 0]
        if retreat < math.inf:
            ahead, behind = others(patch, corner)
            grown = area_normal(load(patch.points, target), load(patch.points, ahead), load(patch.points, behind))
            spread = max(area, length(grown) / _USUAL_GROWTH)
            worst = max(worst, _within_face(patch, trial, best, (area, spread), squared_move))
        else:
            ab, bc, ca = subtract(b, a), subtract(c, b), subtract(a, c)
            retreat = area * area / max(dot(ab, ab), dot(bc, bc), dot(ca, ca))
        if best != nearest:
            # With no face left, it may be a decal, and nothing is known of what it would uncover.
            contrast = 1.0 if nearest == NONE else _squared_contrast(patch, wedge, patch.wedges[trial.fan[nearest]])
            worst = max(worst, _SLIDE_WEIGHT**2 * retreat * contrast)
    return worst


@inline
def _three(patch: Patch, wedge: int, column: int) -> Vector:
    row = patch.rows[index(wedge)]
    return np.float64(row[column]), np.float64(row[column + 1]), np.float64(row[column + 2])


@inline
def _uv(patch: Patch, wedge: int) -> Vector:
    row = patch.rows[index(wedge)]
    return np.float64(row[patch.uv_column]), np.float64(row[patch.uv_column + 1]), 0.0


@inline
def _squared_gap(a: Vector, b: Vector) -> float:
    return dot(subtract(a, b), subtract(a, b))


@inline
def _within_face(patch: Patch, trial: Trial, slot: int, areas: tuple[float, float], squared_move: float) -> float:
    """`areas` are the old face's, and that over which its shading spreads."""
    corner, (area, spread) = trial.fan[slot], areas
    own, b, c = patch.wedges[corner], patch.wedges[next_corner(corner)], patch.wedges[previous_corner(corner)]
    a, side, u, v = trial.partners[own], corner % 3, trial.feet[slot, 1], trial.feet[slot, 2]
    u, v = (u, v) if side == 0 else (v, 1 - u - v) if side == 1 else (1 - u - v, u)
    normal = normalize(blend(_three(patch, a, NORMAL), _three(patch, b, NORMAL), _three(patch, c, NORMAL), u, v))
    change = _NORMAL_WEIGHT**2 * _squared_gap(normal, _three(patch, own, NORMAL)) * spread
    column = patch.color_column
    if column != ABSENT:
        color = blend(_three(patch, a, column), _three(patch, b, column), _three(patch, c, column), u, v)
        alpha = blend(_three(patch, a, column + 1), _three(patch, b, column + 1), _three(patch, c, column + 1), u, v)[2]
        gap = _squared_gap(color, _three(patch, own, column)) + (alpha - patch.rows[own, column + 3]) ** 2
        change += _COLOR_WEIGHT**2 * gap * spread
    if patch.uv_column != ABSENT:
        slide = _squared_gap(blend(_uv(patch, a), _uv(patch, b), _uv(patch, c), u, v), _uv(patch, own))
        uv_area = length(area_normal(_uv(patch, own), _uv(patch, b), _uv(patch, c)))
        change += _SLIDE_WEIGHT**2 * min(slide * area / (uv_area + 1e-24), squared_move)
    return change


@inline
def _squared_contrast(patch: Patch, wedge: int, other: int) -> float:
    if patch.rows[wedge, MATERIAL] != patch.rows[other, MATERIAL]:
        return 1.0
    contrast = _squared_gap(_three(patch, wedge, NORMAL), _three(patch, other, NORMAL))
    if patch.color_column != ABSENT:
        contrast += 4 * _squared_gap(_three(patch, wedge, patch.color_column), _three(patch, other, patch.color_column))
    return min(contrast, 1.0)
