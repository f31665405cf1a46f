"""Polygons to triangles: quads by their better diagonal, larger ones by ear clipping."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D, I32_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Attribute, Mesh, PolyMesh, Surface
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.ear_clipping import Outline, clip_ears, empty_outline, flatten_outline, put_triangle
from polykiln.geometry.vectors import area_normal, dot, load, subtract

# Clipping is near-linear on real outlines, but a contrived one can make it quadratic.
MAX_POLYGON_CORNERS = 100_000
# Rounding must not decide how a square is split, or a regular grid gets random diagonals.
SHORTER_DIAGONAL_RATIO = 0.999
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
        _pick_corners(positions, per_corner[0], starts, empty_outline(most), picks)
        for source, target in zip(per_corner, per_triangle, strict=True):
            target[first:last] = source.take(picks)

    parallel_map(split, ranges(face_count, FACES_PER_TASK))
    return per_triangle


@kernel
def _pick_corners(positions: F32_2D, corners: I32_1D, starts: I32_1D, outline: Outline, picks: I32_2D) -> None:
    row = 0
    for face in range(len(starts) - 1):
        start, count = np.int64(starts[face]), starts[face + 1] - starts[face]
        if count > 4:
            flatten_outline(positions, corners, start, count, outline)
            clip_ears(outline, count, start, picks, row)
        elif count == 4 and _prefers_second_diagonal(positions, corners, start):
            put_triangle(picks, row, start, start + 1, start + 3)
            put_triangle(picks, row + 1, start + 1, start + 2, start + 3)
        else:
            for fan in range(count - 2):
                put_triangle(picks, row + fan, start, start + fan + 1, start + fan + 2)
        row += count - 2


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
