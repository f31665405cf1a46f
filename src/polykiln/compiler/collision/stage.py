"""The collision stage."""

from dataclasses import dataclass

import numpy as np

from polykiln.compiler.collision.decomposition import decompose
from polykiln.compiler.collision.hulls import bounding_box, enclosing_hull
from polykiln.compiler.simplify import simplify
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.rays import RayScene
from polykiln.geometry.sampling import face_areas, face_normals, open_sides, sample_faces
from polykiln.measure.distance import SAMPLE_COUNT, SurfaceDistance, surface_distance
from polykiln.measure.views import summarize

# In diagonals: a centimetre on a prop of two metres.
_MESH_ERROR = 0.005


@dataclass(frozen=True)
class Collision:
    kind: str  # "box", "hull", "convex" or "mesh"
    shapes: tuple[Mesh, ...]  # positions and faces alone
    gap: SurfaceDistance  # from the outside of hulls to the model; both ways for a mesh


def collision_shapes(model: Mesh, wanted: str) -> Collision:
    """`wanted` is "box", "hull", "convex:N" or "mesh". The model is welded, and in the working frame."""
    kind, _, count = wanted.partition(":")
    model = drop_unused_vertices(Mesh(positions=model.positions, faces=model.faces, part_ids=model.part_ids))
    bvh = build_bvh(model.positions, model.faces)
    if kind == "mesh":
        reduced = simplify(model, max_error=_MESH_ERROR)
        shape = Mesh(positions=reduced.positions, faces=reduced.faces)
        return Collision(kind, (shape,), surface_distance(model.positions, model.faces, bvh, shape))
    if kind == "convex" and int(count) > 1:
        shapes = decompose(model, int(count))
    else:
        shapes = [bounding_box(model.positions) if kind == "box" else enclosing_hull(model.positions)]
    corners = np.concatenate([shape.positions[shape.faces] for shape in shapes]).reshape(-1, 3)
    faces = np.arange(len(corners), dtype=np.int32).reshape(-1, 3)
    sampled, points = sample_faces(corners, faces, face_areas(corners, faces), SAMPLE_COUNT)
    is_outside, _ = open_sides(RayScene(corners, faces), points, face_normals(corners, faces[sampled]))
    return Collision(kind, tuple(shapes), summarize(closest_points(bvh, points[is_outside]).distances))
