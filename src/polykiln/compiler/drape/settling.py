"""Where each point of the source settles on its reduced copy.

The search walks over the copy from the vertex that the point was collapsed into, so it never jumps to another sheet.
It follows the copy's smooth normals, since the nearest point alone would heap all that lies over an edge on that edge.
"""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D, I32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import run_ranges
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.topology import VertexCorners, corners_by_vertex
from polykiln.geometry.vectors import (
    Vector,
    add_scaled,
    blend,
    dot,
    load,
    load_face,
    nearest_on,
    normalize,
    subtract,
)

ANY_CHART = -1
_ROUNDS = 3
# Smaller gains than this share of the squared distance are rounding's.
_NEARER = 1 - 1e-9


class Ground(NamedTuple):
    """The reduced copy."""

    positions: F32_2D
    faces: I32_2D
    normals: F32_2D
    around: VertexCorners
    homes: I32_1D  # per vertex: a face at it, or the nearest if it has lost them all
    charts: I32_1D


def ground_of(mesh: Mesh, charts: I32_1D) -> Ground:
    positions, faces = mesh.positions, mesh.faces
    corners = positions[faces].astype(np.float64)
    facing = unit_rows(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    along = unit_rows(np.roll(corners, -1, axis=1) - corners)
    angles = np.arccos(np.clip(-np.vecdot(along, np.roll(along, 1, axis=1)), -1, 1))
    sums = [np.bincount(faces.ravel(), (angles * axis[:, None]).ravel(), len(positions)) for axis in facing.T]
    around = corners_by_vertex(faces, len(positions))
    homes, is_bare = around.corners.take(around.starts[:-1], mode="clip") // 3, np.diff(around.starts) == 0
    homes[is_bare] = closest_points(build_bvh(positions, faces), positions[is_bare]).faces
    return Ground(positions, faces, unit_rows(np.column_stack(sums)).astype(np.float32), around, homes, charts)


def faces_under(ground: Ground, positions: F32_2D, faces: I32_2D, heirs: I32_1D) -> I32_1D:
    """Under the middle of each of the source's faces. `heirs` gives the ground's vertex for each of the source's."""
    found = np.empty(len(faces), np.int32)
    run_ranges(_faces_under, len(faces), ground, positions, faces, heirs, found, grain=16_384)
    return found


def settled_uvs(
    ground: Ground, corner_uvs: Array, reach: float, points: F32_2D, starts: I32_1D, *, stays_in_chart: bool
) -> tuple[F32_2D, I32_1D]:
    """With the face that each settles on. What lies beyond a chart is squeezed into a strip as wide as `reach`."""
    uvs, found = np.empty((len(points), 2), np.float32), starts.copy()
    rows = np.ascontiguousarray(corner_uvs.reshape(-1, 2))
    run_ranges(_settle_uvs, len(points), ground, rows, reach, stays_in_chart, points, found, uvs, grain=16_384)
    return uvs, found


@inline
def _nearest_on(ground: Ground, face: int, point: Vector) -> tuple[float, float, float]:
    a, b, c = load_face(ground.positions, ground.faces, face)
    return nearest_on(point, a, b, c)


@inline
def _walk(ground: Ground, face: int, chart: int, point: Vector, is_far: bool) -> tuple[int, float, float]:
    """Downhill, from a face to those that share a vertex with it. Lying over a face ends that, unless `is_far`."""
    least, u, v = _nearest_on(ground, face, point)
    left = -1
    while face != left and (is_far or min(u, v, 1.0 - u - v) <= 1e-9):
        left, is_far = face, False
        for corner in range(3):
            vertex = ground.faces[left, corner]
            for slot in range(ground.around.starts[vertex], ground.around.starts[vertex + 1]):
                other = ground.around.corners[slot] // 3
                if other != left and (chart == ANY_CHART or ground.charts[other] == chart):
                    distance, other_u, other_v = _nearest_on(ground, other, point)
                    if distance < _NEARER * least:
                        face, u, v, least = other, other_u, other_v, distance
    return face, u, v


@inline
def _settle(ground: Ground, face: int, chart: int, point: Vector) -> tuple[int, float, float, Vector]:
    """With the point, as far down the normal as that takes it."""
    lowered, u, v = point, 0.0, 0.0
    for turn in range(_ROUNDS):
        if turn:
            a, b, c = load_face(ground.positions, ground.faces, face)
            first, second, third = load_face(ground.normals, ground.faces, face)
            normal = normalize(blend(first, second, third, u, v))
            lowered = add_scaled(point, normal, -dot(subtract(point, blend(a, b, c, u, v)), normal))
        face, u, v = _walk(ground, face, chart, lowered, turn == 0)
    return face, u, v, lowered


@kernel
def _faces_under(
    start: int, stop: int, ground: Ground, positions: F32_2D, faces: I32_2D, heirs: I32_1D, found: I32_1D
) -> None:
    for face in range(start, stop):
        a, b, c = load_face(positions, faces, face)
        home = ground.homes[heirs[faces[face, 0]]] + 0
        found[face] = _settle(ground, home, ANY_CHART, blend(a, b, c, 1 / 3, 1 / 3))[0]


@kernel
def _settle_uvs(
    start: int,
    stop: int,
    ground: Ground,
    corner_uvs: F32_2D,
    reach: float,
    stays_in_chart: bool,
    points: F32_2D,
    faces: I32_1D,
    uvs: F32_2D,
) -> None:
    for index in range(start, stop):
        chart = ground.charts[faces[index]] + 0 if stays_in_chart else ANY_CHART
        face, u, v, lowered = _settle(ground, faces[index] + 0, chart, load(points, index))
        a, b, c = load_face(ground.positions, ground.faces, face)
        ab, ac, beyond = subtract(b, a), subtract(c, a), subtract(lowered, blend(a, b, c, u, v))
        bb, bc, cc, on_b, on_c = dot(ab, ab), dot(ab, ac), dot(ac, ac), dot(beyond, ab), dot(beyond, ac)
        whole = max(bb * cc - bc * bc, 1e-12 * bb * cc, 1e-100)
        more_u, more_v = (cc * on_b - bc * on_c) / whole, (bb * on_c - bc * on_b) / whole
        x, y = corner_uvs[3 * face, 0], corner_uvs[3 * face, 1]
        bx, by = corner_uvs[3 * face + 1, 0] - x, corner_uvs[3 * face + 1, 1] - y
        cx, cy = corner_uvs[3 * face + 2, 0] - x, corner_uvs[3 * face + 2, 1] - y
        out_x, out_y = more_u * bx + more_v * cx, more_u * by + more_v * cy
        squeeze = reach / math.sqrt(reach * reach + out_x * out_x + out_y * out_y)
        uvs[index, 0], uvs[index, 1] = x + u * bx + v * cx + squeeze * out_x, y + u * by + v * cy + squeeze * out_y
        faces[index] = face
