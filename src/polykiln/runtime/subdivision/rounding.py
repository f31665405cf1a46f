"""Creases round a face off, or fold it over, within a strip that may be far narrower than its triangles."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.mesh import INFINITELY_SHARP
from polykiln.core.plans import FACE_CORNERS, Plans
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.subdivision.adaptive import evaluate
from polykiln.geometry.subdivision.topology import Topology
from polykiln.runtime.subdivision.base import Faces

# Along a face's diagonal, in halvings of its side. The first is taken to be clear of any fold.
_DEPTHS = np.arange(2, 11)
# Rounding alone turns a normal by no more than a right angle.
_FOLDED_COSINE = -0.25


def sharpness_of(topology: Topology, faces: Faces, plans: Plans, positions: Array) -> Array:
    """By face: of its four edges, then of the corners that are rounded in ways that those do not tell."""
    edges, vertices = (
        np.where(each < INFINITELY_SHARP, each, 0) for each in (topology.edge_sharpness, topology.vertex_sharpness)
    )
    spokes = np.bincount(topology.edges[topology.edge_sharpness > 0].reshape(-1), minlength=len(vertices))
    np.maximum.at(vertices, topology.edges, edges[:, None])
    own, corners = edges[topology.corner_edges[faces.corners]], topology.corners[faces.corners]
    is_bare = own + np.roll(own, 1, axis=1) == 0
    is_rounded = (spokes[corners] >= 3 - is_bare) | (topology.vertex_sharpness[corners] > 0)
    sharpness = np.hstack([own, vertices[corners] * is_rounded])
    # A part of another polygon is one level down, and has only half of two edges, and one corner.
    parts = (sharpness - 1).clip(min=0) * [1, 0, 0, 1, 1, 0, 0, 0]
    sharpness = np.where(faces.is_quad[:, None], sharpness, parts).astype(np.float32)
    is_pinned = (spokes[corners] >= 2) | (topology.vertex_sharpness[corners] > 0)
    face, corner = np.nonzero(is_pinned & (plans.face_plans >= 0)[:, None])
    clear = _depths_clear_of_folds(plans, positions, face, corner)
    sharpness[face[clear > 0], 4 + corner[clear > 0]] = clear[clear > 0]
    return sharpness


def _depths_clear_of_folds(plans: Plans, positions: Array, faces: Array, corners: Array) -> Array:
    """Where two creases span more than half a turn, the limit surface folds over near their corner. 0 for no fold."""
    places = np.abs(FACE_CORNERS[corners, None] - np.exp2(-_DEPTHS, dtype=np.float32)[:, None]).reshape(-1, 2)
    _, along_u, along_v = evaluate(plans, positions, faces.astype(np.int32).repeat(len(_DEPTHS)), places)
    normals = unit_rows(np.cross(unit_rows(along_u), unit_rows(along_v))).reshape(-1, len(_DEPTHS), 3)
    is_folded = np.vecdot(normals, normals[:, :1]) < _FOLDED_COSINE
    return np.where(is_folded.any(axis=1), _DEPTHS[is_folded.argmax(axis=1)] - 1, 0)
