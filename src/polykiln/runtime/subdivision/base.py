"""A cage's faces as the triangles that the tessellator takes for patches."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.plans import Plans
from polykiln.geometry.edge_keys import edge_keys
from polykiln.geometry.subdivision.adaptive import evaluate
from polykiln.geometry.subdivision.faces import number_faces

# A face's corners, the middles of its edges, and its own middle.
_PLACES = np.array([[0, 0], [2, 0], [2, 2], [0, 2], [1, 0], [2, 1], [1, 2], [0, 1], [1, 1]], np.float32) / 2
_MIDDLE = 8
# A quad's two triangles, by the corner that their diagonal begins at.
HALVES = np.array([[[0, 1, 2], [0, 2, 3]], [[1, 2, 3], [1, 3, 0]]])
# No corner is joined to the middle: two corners that are one vertex would get one edge for two curves.
_DIAMOND = np.array(
    [each for k in range(4) for each in ([k, 4 + k, 4 + (k - 1) % 4], [4 + (k - 1) % 4, 4 + k, _MIDDLE])]
)


class Base(NamedTuple):
    """Faces share no vertex."""

    triangles: Array
    # By vertex.
    faces: Array  # as Ptex numbers them
    places: Array  # in that face
    points: Array  # equal where faces meet
    corners: Array  # the nearest of the cage's


class Faces:
    """Each as four corners, whether it is a quad or a part of another polygon."""

    def __init__(self, mesh: PolyMesh) -> None:
        numbering = number_faces(mesh)
        self._mesh, self.polygons = mesh, numbering.polygons
        self._starts = np.arange(0, len(mesh.corners) + 1, 3) if mesh.face_starts is None else mesh.face_starts
        sides = np.diff(self._starts)[self.polygons, None]
        self.is_quad = sides[:, 0] == 4
        # A part's own corner, the next, one that is unused, and the one before.
        self.corners = self._starts[self.polygons, None] + (numbering.corners[:, None] + [0, 1, 2, -1]) % sides

    def linear(self, attribute: Attribute, base: Base) -> Array:
        values = attribute.values[attribute.rows(self._mesh.corners)]
        own = values[self.corners]
        parts = (own + own[:, :1]) / 2
        parts[:, 2] = (np.add.reduceat(values, self._starts[:-1]) / np.diff(self._starts)[:, None])[self.polygons]
        u, v = base.places.T
        weights = np.stack([(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v], axis=1)
        at_corners = np.where(self.is_quad[:, None, None], own, parts)[base.faces]
        return np.asarray(np.einsum("nk,nkc->nc", weights, at_corners), np.float32)


def base_of(mesh: PolyMesh, faces: Faces, plans: Plans) -> Base:
    """Two triangles for a face, a fan for a quad that must meet halved edges, and eight for one that is pinched."""
    points, is_halved, is_pinched = _points_of(mesh, faces)
    diagonals = _flatter_diagonals(mesh, plans)
    numbers = np.arange(len(points))
    ends = np.sort(points[numbers[:, None], diagonals[:, None] + [0, 2]], axis=1)
    sides = np.sort(np.stack([points[:, :4], points[:, [1, 2, 3, 0]]], axis=2), axis=2).reshape(-1, 2)
    # A diagonal between the ends of an edge, or of another diagonal, would be taken for it.
    _, pairs, counts = np.unique(np.r_[ends, sides] @ [1 << 32, 1], return_inverse=True, return_counts=True)
    is_fan, is_drawn = is_halved.any(axis=1) | (counts[pairs[: len(ends)]] > 1), plans.face_plans >= 0
    plain, fanned = numbers[is_drawn & ~is_fan], numbers[is_drawn & is_fan & ~is_pinched]
    face, edge = np.repeat(fanned, 4), np.tile(np.arange(4), len(fanned))
    halved, middles = is_halved[face, edge], np.full_like(edge, _MIDDLE)
    slots = np.concatenate(
        [
            (9 * plain[:, None, None] + HALVES[diagonals[plain]]).reshape(-1, 3),
            9 * face[:, None] + np.c_[edge, np.where(halved, 4 + edge, (edge + 1) % 4), middles],
            (9 * face[:, None] + np.c_[4 + edge, (edge + 1) % 4, middles])[halved],
            (9 * numbers[is_drawn & is_pinched, None, None] + _DIAMOND).reshape(-1, 3),
        ]
    )
    used, triangles = np.unique(slots, return_inverse=True)
    own, slot = np.divmod(used, 9)
    corners = faces.corners[own, slot % 4 * faces.is_quad[own]]
    return Base(triangles.reshape(-1, 3), own, _PLACES[slot], points[own, slot], corners)


def _points_of(mesh: PolyMesh, faces: Faces) -> tuple[Array, Array, Array]:
    """For each face, a number for each of its nine places; which of a quad's edges are halved; and whether it is
    pinched, with one vertex at two corners."""
    vertices = mesh.corners[faces.corners].astype(np.int64)
    ahead = np.roll(vertices, -1, axis=1)
    keys, edges = np.unique(edge_keys(vertices, ahead), return_inverse=True)
    edges, is_part = edges.reshape(-1, 4), ~faces.is_quad
    is_halved = np.zeros(len(keys), bool)
    is_retraced = np.tril(edges[:, :, None] == edges[:, None], -1).any(axis=2)
    needs_own_middle = ((vertices == ahead) | is_retraced) & faces.is_quad[:, None]
    is_pinched = needs_own_middle.any(axis=1)
    is_halved[edges[is_part, 0]] = is_halved[edges[is_pinched]] = True
    first_edge = len(mesh.positions)
    middles = first_edge + len(keys) + faces.polygons
    points = np.column_stack([vertices, first_edge + edges, middles])
    points[is_part, 1:4] = points[is_part][:, [4, _MIDDLE, 7]]
    points[is_part, _MIDDLE] = middles.max() + 1 + np.flatnonzero(is_part)
    points[:, 4:8][needs_own_middle] = points.max() + 1 + np.arange(needs_own_middle.sum())
    return points, is_halved[edges] & faces.is_quad[:, None], is_pinched


def _flatter_diagonals(mesh: PolyMesh, plans: Plans) -> Array:
    """The corner that each begins at. Every level keeps that direction, so it spares triangles at all of them."""
    drawn = np.flatnonzero(plans.face_plans >= 0).astype(np.int32)
    places = np.tile(_PLACES[[0, 1, 2, 3, _MIDDLE]], (len(drawn), 1))
    points, along_u, along_v = (
        each.reshape(-1, 5, 3) for each in evaluate(plans, mesh.positions, drawn.repeat(5), places)
    )
    sags = (points[:, :2] + points[:, 2:4]) / 2 - points[:, 4:]
    diagonals = np.zeros(len(plans.face_plans), np.int64)
    diagonals[drawn] = np.abs(np.vecdot(sags, np.cross(along_u[:, 4:], along_v[:, 4:]))).argmin(axis=1)
    return diagonals
