"""The point of a surface that is most like a given one: near it, facing its way, and of its kind."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, Array
from polykiln.core.kernels import kernel
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import run_ranges
from polykiln.geometry.blending_matrix import blending_matrix
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.closest import new_stack, squared_distance_to_box
from polykiln.geometry.grouping import group_sums
from polykiln.geometry.sampling import face_areas, face_normals, sample_faces, unit_rows
from polykiln.geometry.vectors import blend, closest_on_triangle, dot, load, load_face, subtract

# Normals within this cosine are alike: a rough proxy's faces are seldom nearer.
_ALIKE = 0.7
# As a distance in diagonals, what it costs to face across a point's normal. About a forearm's radius.
_TURN_COST = 0.02


class Points(NamedTuple):
    positions: F32_2D
    normals: F32_2D


@dataclass(frozen=True)
class Matches:
    faces: I32_1D
    shares: F32_2D  # of each face's three corners
    positions: F32_2D
    costs: F32_1D  # the distance, and more where the normals differ


class Target:
    """A surface to match against."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh, self.bvh = mesh, build_bvh(mesh.positions, mesh.faces)
        self.normals, self.areas = face_normals(mesh.positions, mesh.faces), face_areas(mesh.positions, mesh.faces)

    def samples(self, count: int) -> tuple[I32_1D, Points]:
        faces, positions = sample_faces(self.mesh.positions, self.mesh.faces, self.areas + np.float32(1e-20), count)
        return faces, Points(positions, self.normals[faces])

    def match(
        self,
        points: Points,
        kinds: tuple[I32_1D, I32_1D] | None = None,
        stranger_cost: float = 0.0,
        reach: float = math.inf,
    ) -> Matches:
        """`kinds` are the points' and the faces'. A face of another kind is as if `stranger_cost` farther away.

        A point with nothing within `reach` has that cost, and no place.
        """
        count = len(points.positions)
        own, theirs = kinds or (np.zeros(count, np.int32), np.zeros(len(self.normals), np.int32))
        faces, found = np.zeros(count, np.int32), np.zeros((count, 7), np.float32)
        points = Points(*(np.ascontiguousarray(rows, np.float32) for rows in points))
        run_ranges(
            _match, count, self.bvh, self.normals, theirs, points, own, stranger_cost, reach, faces, found, grain=2048
        )
        return Matches(faces, found[:, :3], found[:, 3:6], found[:, 6])

    def interpolation(self, found: Matches) -> Any:
        """Sparse, from the vertices to the matches."""
        return blending_matrix(self.mesh.faces[found.faces], found.shares, len(self.mesh.positions))


def vertex_normals(mesh: Mesh) -> F32_2D:
    """Weighted by angle, so that a long face does not tilt them."""
    corners = mesh.positions[mesh.faces]
    edges = unit_rows(np.roll(corners, -1, axis=1) - corners)
    angles = np.arccos(np.clip(-np.vecdot(edges, np.roll(edges, 1, axis=1)), -1, 1))
    weighted: Array = (angles[:, :, None] * face_normals(mesh.positions, mesh.faces)[:, None]).reshape(-1, 3)
    return unit_rows(group_sums(mesh.faces.reshape(-1), weighted, len(mesh.positions))).astype(np.float32)


@kernel
def _match(
    start: int,
    stop: int,
    bvh: Bvh,
    normals: F32_2D,
    face_kinds: I32_1D,
    points: Points,
    kinds: I32_1D,
    stranger_cost: float,
    reach: float,
    faces: I32_1D,
    found: F32_2D,
) -> None:
    stack = new_stack()
    for index in range(start, stop):
        point, normal = load(points.positions, index), load(points.normals, index)
        alike, best, waiting = _ALIKE * math.sqrt(dot(normal, normal)), reach * reach, 2
        stack[0], stack[1] = 0.0, 0.0
        while waiting > 0:
            waiting -= 2
            if stack[waiting + 1] >= best:
                continue
            first, count = bvh.links[int(stack[waiting]), 3] + 0, bvh.links[int(stack[waiting]), 7]
            if count == 0:
                left = squared_distance_to_box(bvh.boxes, first, point)
                right = squared_distance_to_box(bvh.boxes, first + 1, point)
                stack[waiting], stack[waiting + 1] = first + (left <= right), max(left, right)
                stack[waiting + 2], stack[waiting + 3] = first + (left > right), min(left, right)
                waiting += 4
            for slot in range(first, first + count):
                face = bvh.order[slot]
                turn = max(alike - dot(normal, load(normals, face)), 0.0) * (_TURN_COST / _ALIKE)
                cost = turn * turn + stranger_cost * stranger_cost * (face_kinds[face] != kinds[index])
                if cost >= best:
                    continue
                a, b, c = load_face(bvh.positions, bvh.faces, face)
                u, v = closest_on_triangle(point, a, b, c)
                there = blend(a, b, c, u, v)
                cost += dot(subtract(there, point), subtract(there, point))
                if cost < best:
                    best, faces[index] = cost, face
                    found[index, 0], found[index, 1], found[index, 2] = max(1.0 - u - v, 0.0), u, v
                    found[index, 3], found[index, 4], found[index, 5] = there
        best -= stranger_cost * stranger_cost * (face_kinds[faces[index]] != kinds[index])
        found[index, 6] = math.sqrt(max(best, 0.0))
