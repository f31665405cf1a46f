"""Which edges are creases: those above a given angle or, by default, those that a CAD model has and a scan has not."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D
from polykiln.core.kernels import inline
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import bounds_of
from polykiln.geometry.sampling import face_areas, face_normals, sample_faces
from polykiln.geometry.topology import VertexCorners

# A face's size is the root of its area, as a share of the model's diagonal.
# Beside a broad face, a 45 degree chamfer is a crease and a cylinder of 12 sides is round.
_BROAD_ANGLE_DEG, _BROAD_SIZE = 35.0, 0.005
# Smaller faces may be a sculpt's folds, so it takes more. The smallest are a scan's noise, and never crease.
_FINE_ANGLE_DEG, _FINE_SIZE = 60.0, 0.0015
# Around an edge this long, faces count by their area too, so that a narrow fillet does not bend the wall beside it.
_WALL_LENGTH = 0.015
# Rounding must not facet a flat wall at 0 degrees, nor let a sheet's two sides cancel at 180.
_LEAST_ANGLE_DEG, _GREATEST_ANGLE_DEG = 0.05, 179.0

# A coarse scan has broad faces too, but next to no flat ones. With fewer faces than this it is likely modelled by hand,
# and with more, its faces are too small to crease anyway.
_COARSE_SCAN_FACES = range(10_000, 500_000)
_FLAT_WITHIN_DEG, _MOST_FLAT_SHARE_OF_A_SCAN = 0.02, 0.05
# Still well short of a right angle, in case it is a free-form design after all.
_SCAN_ANGLE_DEG = 75.0


class CreaseRule(NamedTuple):
    """An edge is a crease if it is sharper than a cosine, and its larger face has the area that goes with that."""

    broad_cosine: float
    broad_area: float
    fine_cosine: float
    fine_area: float
    wall_length: float  # at a vertex with a longer edge, faces count by their area as well as their angle
    wall_areas: F32_1D = np.zeros(0, np.float32)  # if given: the wall that each face is in, which it counts as
    vertex_cosines: F32_1D = np.zeros(0, np.float32)  # if given: at each vertex, any edge this sharp is a crease too


def crease_rule(mesh: Mesh, around: VertexCorners, crease_angle_deg: float | None) -> CreaseRule:
    if crease_angle_deg is not None:
        cosine = _cosine(min(max(crease_angle_deg, _LEAST_ANGLE_DEG), _GREATEST_ANGLE_DEG))
        return CreaseRule(cosine, 0.0, cosine, 0.0, math.inf)
    diagonal = max(math.dist(*bounds_of(mesh.positions)), 1e-30)
    broad_area, fine_area = (_BROAD_SIZE * diagonal) ** 2, (_FINE_SIZE * diagonal) ** 2
    if len(mesh.faces) in _COARSE_SCAN_FACES and _flat_share(mesh, around) < _MOST_FLAT_SHARE_OF_A_SCAN:
        return CreaseRule(_cosine(_SCAN_ANGLE_DEG), broad_area, _cosine(_SCAN_ANGLE_DEG), broad_area, math.inf)
    return CreaseRule(
        _cosine(_BROAD_ANGLE_DEG), broad_area, _cosine(_FINE_ANGLE_DEG), fine_area, _WALL_LENGTH * diagonal
    )


@inline
def crease_cosine(rule: CreaseRule, area: float) -> float:
    """Below -1 for a face that never creases."""
    return rule.broad_cosine if area >= rule.broad_area else rule.fine_cosine if area >= rule.fine_area else -2.0


def _cosine(angle_deg: float) -> float:
    return math.cos(math.radians(angle_deg))


def _flat_share(mesh: Mesh, around: VertexCorners) -> float:
    """Of the surface's area, the share in faces that lie in one plane with a neighbour."""
    faces, _ = sample_faces(mesh.positions, mesh.faces, face_areas(mesh.positions, mesh.faces), 1000)
    # Two corners touch all three edges. Eight faces at each are enough to estimate a share.
    vertices = mesh.faces[faces, :2, None]
    slots = np.minimum(around.starts[vertices] + np.arange(8), around.starts[vertices + 1] - 1)
    neighbours = around.corners[slots].reshape(len(faces), -1) // 3
    own = face_normals(mesh.positions, mesh.faces[faces])
    others = face_normals(mesh.positions, mesh.faces[neighbours.reshape(-1)]).reshape(len(faces), -1, 3)
    is_flat = np.linalg.norm(others - own[:, None], axis=2) < math.radians(_FLAT_WITHIN_DEG)
    return float((is_flat & (neighbours != faces[:, None])).any(axis=1).mean())
