"""Collapses the triangles that fold over or have no area, as some do where vertices crowd onto a sharp edge."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D, I32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import run_ranges
from polykiln.geometry.grouping import rows_where
from polykiln.geometry.topology import VertexCorners, corners_by_vertex, next_corner, previous_corner
from polykiln.geometry.vectors import area_normal, dot, length, load, subtract

GONE = -1
# A triangle is at fault if it turns this far from the field's normal, or is this thin, in cells.
_LEAST_COSINE, _LEAST_WIDTH = 0.1, 0.02
# In cells. How far a collapse may lift a sound triangle off its plane: in the first round hardly, to spare every edge.
_LIFTS = (0.02, 0.02, 0.3)
_MOST_VALENCE = 24


class _Surface(NamedTuple):
    positions: F32_2D
    faces: I32_2D
    normals: F32_2D  # for each pair of faces


class _Fans(NamedTuple):
    around: VertexCorners  # as they were before any collapse
    merged: I32_1D  # rings of the vertices that have become one
    corners: I32_2D  # room for two vertices' own


def collapse_folds(positions: F32_2D, faces: I32_2D, normals: F32_2D) -> None:
    """Faces that go start with `GONE`. The rest are as closed and manifold as before, and no vertex moves."""
    surface, is_faulty = _Surface(positions, faces, normals), np.empty(len(faces), np.bool_)
    run_ranges(_find, len(faces), surface, is_faulty)
    if not is_faulty.any():
        return
    merged, room = np.arange(len(positions), dtype=np.int32), np.empty((2, _MOST_VALENCE), np.int32)
    fans = _Fans(corners_by_vertex(faces, len(positions)), merged, room)
    for lift in _LIFTS:
        _mend(surface, fans, rows_where(np.asarray, is_faulty), lift, is_faulty)


@inline
def _is_faulty(surface: _Surface, face: int, a: int, b: int, c: int) -> bool:
    first, second, third = load(surface.positions, a), load(surface.positions, b), load(surface.positions, c)
    normal = area_normal(first, second, third)
    ab, bc, ca = subtract(second, first), subtract(third, second), subtract(first, third)
    longest, square = max(dot(ab, ab), max(dot(bc, bc), dot(ca, ca))), dot(normal, normal)
    along = dot(normal, load(surface.normals, face >> 1))
    return along <= 0.0 or along * along < _LEAST_COSINE**2 * square or square < _LEAST_WIDTH**2 * longest


@kernel
def _find(start: int, stop: int, surface: _Surface, is_faulty: BOOL_1D) -> None:
    faces = surface.faces
    for face in range(start, stop):
        is_faulty[face] = _is_faulty(surface, face, faces[face, 0], faces[face, 1], faces[face, 2])


@kernel
def _mend(surface: _Surface, fans: _Fans, suspects: I32_1D, lift: float, is_faulty: BOOL_1D) -> None:
    faces = surface.faces
    for face in suspects:
        if not is_faulty[face]:
            continue
        best_gain, best = 0.0, (0, 0)
        for pair in range(6):
            gone, kept = faces[face, pair >> 1], faces[face, ((pair >> 1) + 1 + (pair & 1)) % 3]
            gain = _gain(surface, fans, gone, kept, lift, is_faulty)
            if gain > best_gain:
                best_gain, best = gain, (gone, kept)
        if best_gain > 0.0:
            _collapse(surface, fans, best[0], best[1], is_faulty)


@inline
def _gather(faces: Array, fans: _Fans, vertex: int, corners: Array) -> int:
    """How many corners the vertex has now, or 0 if they are too many."""
    count, member = 0, vertex
    while True:
        for corner in fans.around.corners[fans.around.starts[member] : fans.around.starts[member + 1]]:
            if faces[corner // 3, 0] != GONE:
                if count == _MOST_VALENCE:
                    return 0
                corners[count] = corner
                count += 1
        member = fans.merged[member]
        if member == vertex:
            return count


@inline
def _others(faces: Array, corner: int) -> tuple[int, int]:
    face = corner // 3
    return faces[face, next_corner(corner) - 3 * face], faces[face, previous_corner(corner) - 3 * face]


@inline
def _gain(surface: _Surface, fans: _Fans, gone: int, kept: int, lift: float, is_faulty: Array) -> float:
    """How many fewer faults a collapse would leave, less a little for its length. 0 if it is not allowed."""
    faces, gain = surface.faces, 0.0
    move = subtract(load(surface.positions, kept), load(surface.positions, gone))
    own = fans.corners[0, : _gather(faces, fans, gone, fans.corners[0])]
    for corner in own:
        face, (ahead, behind) = corner // 3, _others(faces, corner)
        gain += is_faulty[face]
        if ahead == kept or behind == kept:
            continue
        if not is_faulty[face] and abs(dot(move, load(surface.normals, face >> 1))) > lift + 0.1 * lift * length(move):
            return 0.0
        gain -= _is_faulty(surface, face, kept, ahead, behind)
    if gain <= 0.0:
        return 0.0
    # Two vertices with a third neighbour in common would pinch the surface, and a tetrahedron would be flattened.
    theirs, common = fans.corners[1, : _gather(faces, fans, kept, fans.corners[1])], 0
    for corner in own:
        for other in theirs:
            common += _others(faces, corner)[0] == _others(faces, other)[0]
    return gain - 0.01 * length(move) if common == 2 and 6 < len(own) + len(theirs) <= _MOST_VALENCE else 0.0


@inline
def _collapse(surface: _Surface, fans: _Fans, gone: int, kept: int, is_faulty: Array) -> None:
    faces = surface.faces
    for corner in fans.corners[0, : _gather(faces, fans, gone, fans.corners[0])]:
        face, (ahead, behind) = corner // 3, _others(faces, corner)
        if ahead == kept or behind == kept:
            faces[face, 0], is_faulty[face] = GONE, False
        else:
            faces[face, corner % 3], is_faulty[face] = kept, _is_faulty(surface, face, kept, ahead, behind)
    fans.merged[gone], fans.merged[kept] = fans.merged[kept], fans.merged[gone]
