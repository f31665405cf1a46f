"""How far normals lean from a reduced mesh's faces: its own, and the source's. A normal map holds the difference."""

import numpy as np

from polykiln.compiler.simplify.attribute_fit import interpolate
from polykiln.compiler.simplify.descent import is_searchable
from polykiln.core.arrays import BOOL_1D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.sampling import face_areas, face_normals, sample_faces, unit_rows
from polykiln.geometry.texture_sampling import corner_shares

# Where a face is looked at, as its corners' shares.
_PROBES = np.array([[4, 1, 1], [1, 4, 1], [1, 1, 4], [2, 2, 2]], np.float32) / 6
# Only this many of the source's faces are searched for each reduced one, so that the cost follows the budget.
_SOURCE_FACES_EACH = 8


def mean_leans_deg(mesh: Mesh, normals: Attribute, facing: Array) -> Array:
    """Per face: how far the interpolated normals lean from `facing`, its own."""
    return _mean_angles_deg(unit_rows(_PROBES @ normals.values[normals.rows(mesh.faces)]), facing)


def source_leans_deg(mesh: Mesh, chosen: BOOL_1D, source: Mesh) -> Array:
    """Per face: how far the source's normals beneath it lean from its own, or 0 if it is not `chosen`."""
    assert source.normals
    leans, count = np.zeros(len(mesh.faces)), _SOURCE_FACES_EACH * len(mesh.faces)
    # Only a design has the long, thin faces that make a search slow, and they are flat.
    if not is_searchable(source):
        return leans
    near = np.arange(len(source.faces), dtype=np.int32)
    if len(near) > count:
        areas = face_areas(source.positions, source.faces)
        near = np.unique(sample_faces(source.positions, source.faces, areas, count)[0])
    faces = mesh.faces[chosen]
    points = (_PROBES @ mesh.positions[faces]).reshape(-1, 3)
    found = closest_points(build_bvh(source.positions, source.faces[near]), points)
    rows = source.normals.rows(source.faces)[near[found.faces]]
    normals = unit_rows(interpolate(source.normals.values, rows, corner_shares(found.barycentrics)))
    leans[chosen] = _mean_angles_deg(normals.reshape(len(faces), -1, 3), face_normals(mesh.positions, faces))
    return leans


def _mean_angles_deg(normals: Array, facing: Array) -> Array:
    # The back of a thin wall is as flat as its front.
    cosines = np.abs(np.vecdot(normals, facing[:, None])).clip(max=1)
    angles: Array = np.degrees(np.arccos(cosines)).mean(axis=1)
    return angles
