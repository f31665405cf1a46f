"""Whether a single-sided material would leave holes in a mesh."""

import numpy as np

from polykiln.core.mesh import Mesh
from polykiln.geometry.grouping import first_equal_rows, take_rows
from polykiln.geometry.rays import RayScene
from polykiln.geometry.sampling import face_areas, face_normals, open_sides, sample_faces
from polykiln.geometry.topology import face_components, twin_edges

# About one pixel of a model that is 70 pixels across.
NOTICEABLE_SHARE = 2.5e-4
# Samples, and the shares below and above which that many settle the question. Most meshes need only the first two.
_LOOKS = ((4_000, 0.0, 20 * NOTICEABLE_SHARE), (40_000, 0.7 * NOTICEABLE_SHARE, 2 * NOTICEABLE_SHARE))
# Enough to tell the threshold from twice the threshold.
_CLOSE_LOOK = 120_000


def shows_back_faces(mesh: Mesh) -> bool:
    """True if a noticeable share of what is seen from outside is the back of a face."""
    if _is_solid(mesh):
        return False
    scene = RayScene(mesh.positions, mesh.faces)
    for samples, below, above in _LOOKS:
        share = back_face_share(mesh, scene, samples)
        if not below <= share <= above:
            return share > above
    return back_face_share(mesh, scene, _CLOSE_LOOK) > NOTICEABLE_SHARE


def back_face_share(mesh: Mesh, scene: RayScene, samples: int) -> float:
    """The share of the picture that is back faces, over all directions of view."""
    faces, points = sample_faces(mesh.positions, mesh.faces, face_areas(mesh.positions, mesh.faces), samples)
    fronts, backs = open_sides(scene, points, face_normals(mesh.positions, mesh.faces[faces]))
    return float(backs.sum() / max(fronts.sum() + backs.sum(), 1))


def _is_solid(mesh: Mesh) -> bool:
    """Closed, wound one way, and with every shell facing out."""
    faces = take_rows(first_equal_rows(mesh.positions), mesh.faces)
    twins, vertices = twin_edges(faces, len(mesh.positions)), faces.reshape(-1)
    if twins.min() < 0 or (vertices[twins] == vertices).any():
        return False
    a, b, c = mesh.positions.take(faces.T, axis=0).astype(np.float64)
    shells, _ = face_components(faces, len(mesh.positions))
    return bool((np.bincount(shells, np.einsum("ij,ij->i", a, np.cross(b, c))) > 0).all())
