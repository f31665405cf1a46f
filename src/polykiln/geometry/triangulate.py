"""Polygons to triangles: quads by their better diagonal, larger ones by ear clipping (Held 2001, "FIST")."""

import math
from collections.abc import Callable
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, F64_1D, I32_1D, I32_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Attribute, Mesh, PolyMesh, Surface
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.vectors import area_normal, dot, load, subtract

# Clipping is near-linear on real outlines, but a contrived one can make it quadratic.
MAX_POLYGON_CORNERS = 100_000
# Rounding must not decide how a square is split, or a regular grid gets random diagonals.
SHORTER_DIAGONAL_RATIO = 0.999
# Each round asks less of an ear, so that even an outline that crosses itself gives corners - 2 triangles.
PROPER_EARS, FLAT_EARS, ANY_CORNER = 0, 1, 2
FACES_PER_TASK = 65_536


def triangulate(mesh: PolyMesh) -> Mesh:
    """Each polygon gives its corners less two triangles, in the polygons' order and with their winding."""
    attributes = (mesh.normals, mesh.tangents, mesh.colors, *mesh.uv_sets)
    per_corner = [mesh.corners, *(each.indices for each in attributes if each and each.indices is not None)]
    material_ids, group_ids = mesh.material_ids, mesh.group_ids
    if mesh.face_starts is None:
        per_triangle = [indices.reshape(-1, 3) for indices in per_corner]
    else:
        per_triangle = _split_polygons(mesh.positions, mesh.face_starts, per_corner)
        if material_ids is not None:
            material_ids = np.repeat(material_ids, np.diff(mesh.face_starts) - 2)
        if group_ids is not None:
            group_ids = np.repeat(group_ids, np.diff(mesh.face_starts) - 2)
    if material_ids is None:
        material_ids = np.full(mesh.triangle_count, -1, np.int32)
    split = {id(before): after for before, after in zip(per_corner, per_triangle, strict=True)}
    surface = _surface_fields(mesh, lambda indices: split[id(indices)])
    return Mesh(faces=per_triangle[0], material_ids=material_ids, group_ids=group_ids, **surface)


def as_polymesh(mesh: Mesh) -> PolyMesh:
    surface = _surface_fields(mesh, lambda indices: indices.reshape(-1))
    return PolyMesh(corners=mesh.faces.reshape(-1), material_ids=mesh.material_ids, **surface)


def _surface_fields(surface: Surface, reindex: Callable[[Array], Array]) -> dict[str, Any]:
    def carry(value: object) -> object:
        if isinstance(value, Attribute) and value.indices is not None:
            return Attribute(value.values, reindex(value.indices))
        return tuple(map(carry, value)) if isinstance(value, tuple) else value

    return {field.name: carry(getattr(surface, field.name)) for field in fields(Surface)}


class _Outline(NamedTuple):
    """Scratch for one polygon, flattened so that it winds counter-clockwise."""

    x: F64_1D
    y: F64_1D
    before: I32_1D
    after: I32_1D
    queue: I32_1D  # corners to try as ears
    ticket: I32_1D  # a corner's latest place in the queue; -1 once clipped
    first_in_cell: I32_1D  # a grid over the corners that are not convex: only those can block an ear
    next_in_cell: I32_1D


def _split_polygons(positions: F32_2D, face_starts: I32_1D, per_corner: list[Array]) -> list[Array]:
    face_count = len(face_starts) - 1
    per_triangle = [np.empty((len(per_corner[0]) - 2 * face_count, 3), np.int32) for _ in per_corner]

    def split(span: tuple[int, int]) -> None:
        starts = face_starts[span[0] : span[1] + 1]
        most = int(np.diff(starts).max())
        if most > MAX_POLYGON_CORNERS:
            raise PolykilnError(
                f"a polygon has {most:,} corners, and the limit is {MAX_POLYGON_CORNERS:,}. Triangulate it on export."
            )
        first, last = starts[0] - 2 * span[0], starts[-1] - 2 * span[1]
        picks = np.empty((last - first, 3), np.int32)
        # The queue takes every corner in each of three rounds, and two neighbours for each ear.
        links = (np.empty(most * size, np.int32) for size in (1, 1, 5, 1, 1, 1))
        _pick_corners(positions, per_corner[0], starts, _Outline(np.empty(most), np.empty(most), *links), picks)
        for source, target in zip(per_corner, per_triangle, strict=True):
            target[first:last] = source.take(picks)

    parallel_map(split, ranges(face_count, FACES_PER_TASK))
    return per_triangle


@kernel
def _pick_corners(positions: F32_2D, corners: I32_1D, starts: I32_1D, outline: _Outline, picks: I32_2D) -> None:
    row = 0
    for face in range(len(starts) - 1):
        start, count = np.int64(starts[face]), starts[face + 1] - starts[face]
        if count > 4:
            _flatten(positions, corners, start, count, outline)
            _clip_ears(outline, count, start, picks, row)
        elif count == 4 and _prefers_second_diagonal(positions, corners, start):
            _put(picks, row, start, start + 1, start + 3)
            _put(picks, row + 1, start + 1, start + 2, start + 3)
        else:
            for fan in range(count - 2):
                _put(picks, row + fan, start, start + fan + 1, start + fan + 2)
        row += count - 2


@inline
def _put(picks: Array, row: int, a: Any, b: Any, c: Any) -> None:
    picks[row, 0], picks[row, 1], picks[row, 2] = a, b, c


@inline
def _prefers_second_diagonal(positions: Array, corners: Array, start: Any) -> bool:
    """The diagonal that does not fold the quad; if neither does, the shorter."""
    a, b = load(positions, corners[start]), load(positions, corners[start + 1])
    c, d = load(positions, corners[start + 2]), load(positions, corners[start + 3])
    first_is_sound = dot(area_normal(a, b, c), area_normal(a, c, d)) > 0.0
    second_is_sound = dot(area_normal(a, b, d), area_normal(b, c, d)) > 0.0
    if first_is_sound != second_is_sound:
        return second_is_sound
    first, second = subtract(c, a), subtract(d, b)
    return dot(second, second) < SHORTER_DIAGONAL_RATIO * dot(first, first)


@inline
def _flatten(positions: Array, corners: Array, start: Any, count: int, outline: _Outline) -> None:
    """Drop the axis that the polygon faces most. Unlike a rotation, that keeps collinear corners collinear."""
    anchor = load(positions, corners[start])
    x = y = z = 0.0
    for corner in range(start + 1, start + count - 1):
        normal = area_normal(anchor, load(positions, corners[corner]), load(positions, corners[corner + 1]))
        x, y, z = x + normal[0], y + normal[1], z + normal[2]
    across, up, facing = 0, 1, z
    if abs(x) > abs(facing):
        across, up, facing = 1, 2, x
    if abs(y) > abs(facing):
        across, up, facing = 2, 0, y
    for corner in range(count):
        outline.x[corner] = positions[corners[start + corner], across] * math.copysign(1.0, facing)
        outline.y[corner] = positions[corners[start + corner], up]
        outline.before[corner] = (corner + count - 1) % count
        outline.after[corner] = (corner + 1) % count
        outline.ticket[corner] = 0
        outline.first_in_cell[corner] = -1


@inline
def _turn(x: Array, y: Array, a: int, b: int, c: int) -> Any:
    return (x[b] - x[a]) * (y[c] - y[a]) - (y[b] - y[a]) * (x[c] - x[a])


@inline
def _coincide(x: Array, y: Array, a: int, b: int) -> Any:
    return (x[a] == x[b]) & (y[a] == y[b])


@inline
def _cell(value: float, axis: tuple[float, float, int]) -> int:
    low, high, cells = axis
    place = (value - low) / (high - low) * cells
    return int(min(place, cells - 1.0)) if place > 0.0 else 0  # NaN gives 0


@inline
def _clip_ears(outline: _Outline, count: int, start: Any, picks: Array, row: int) -> None:
    x, y, before, after, queue, ticket, first_in_cell, next_in_cell = outline
    left, right, bottom, top, concave = math.inf, -math.inf, math.inf, -math.inf, 0
    for corner in range(count):
        left, right, bottom, top = (
            min(left, x[corner]),
            max(right, x[corner]),
            min(bottom, y[corner]),
            max(top, y[corner]),
        )
        concave += _turn(x, y, before[corner], corner, after[corner]) <= 0.0
    side = max(int(math.sqrt(concave)), 1)
    columns, rows = (left, right, side), (bottom, top, side)
    for corner in range(count):
        if _turn(x, y, before[corner], corner, after[corner]) <= 0.0:
            cell = _cell(y[corner], rows) * side + _cell(x[corner], columns)
            next_in_cell[corner], first_in_cell[cell] = first_in_cell[cell], corner

    last_row, head, tail = row + count - 2, 0, 0
    for demand in range(ANY_CORNER + 1):
        for corner in range(count):
            if ticket[corner] >= 0:
                queue[tail], ticket[corner] = corner, tail
                tail += 1
        while head < tail and row < last_row:
            tip = queue[head]
            head += 1
            if ticket[tip] == head - 1 and (demand == ANY_CORNER or _is_ear(outline, tip, demand, columns, rows)):
                a, c = before[tip], after[tip]
                _put(picks, row, start + a, start + tip, start + c)
                after[a], before[c], ticket[tip] = c, a, -1
                # The neighbours wait at the back, which gives rings of broad triangles and not a fan of slivers.
                queue[tail], ticket[a], queue[tail + 1], ticket[c] = a, tail, c, tail + 1
                row, tail = row + 1, tail + 2


@inline
def _is_ear(outline: _Outline, b: int, demand: int, columns: Any, rows: Any) -> bool:
    x, y, before, after, _, ticket, first_in_cell, next_in_cell = outline
    a, c = before[b], after[b]
    turn = _turn(x, y, a, b, c)
    if not turn > 0.0:
        return bool(turn == 0.0) & ((demand == FLAT_EARS) | bool(_coincide(x, y, a, b) | _coincide(x, y, a, c)))
    for row in range(_cell(min(y[a], y[b], y[c]), rows), _cell(max(y[a], y[b], y[c]), rows) + 1):
        for column in range(_cell(min(x[a], x[b], x[c]), columns), _cell(max(x[a], x[b], x[c]), columns) + 1):
            other = first_in_cell[row * rows[2] + column]
            while other >= 0:
                if ticket[other] >= 0:
                    depth = min(_turn(x, y, a, b, other), _turn(x, y, b, c, other), _turn(x, y, c, a, other))
                    # The two sides of a bridge to a hole share their ends, which block nothing.
                    shared = _coincide(x, y, other, a) | _coincide(x, y, other, b) | _coincide(x, y, other, c)
                    if not shared and (depth > 0.0 or (depth == 0.0 and demand == PROPER_EARS)):
                        return False
                other = next_in_cell[other]
    return True
