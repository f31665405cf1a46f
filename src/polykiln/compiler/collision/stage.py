"""The collision stage."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from polykiln.compiler.collision.decomposition import decompose
from polykiln.compiler.collision.hulls import bounding_box, enclosing_hull
from polykiln.compiler.simplify import simplify
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.rays import RayScene
from polykiln.geometry.sampling import face_areas, face_normals, open_sides, sample_faces
from polykiln.geometry.topology import face_components
from polykiln.measure.distance import SAMPLE_COUNT, SurfaceDistance, surface_distance
from polykiln.measure.views import summarize

# In diagonals: a centimetre on a prop of two metres.
_CLOSE_ENOUGH = 0.005
_FEWEST_MESH_TRIANGLES = 128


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
    tried = []
    for shapes in _candidates(model, kind, int(count or 1)):
        is_mesh = kind == "mesh"
        gap = surface_distance(model.positions, model.faces, bvh, shapes[0]) if is_mesh else _gap_under(shapes, bvh)
        tried.append(Collision(kind, tuple(shapes), gap))
        if gap.percentile_99 <= _CLOSE_ENOUGH:
            return tried[-1]
    return min(tried, key=lambda each: each.gap.mean)


def _candidates(model: Mesh, kind: str, count: int) -> Iterator[list[Mesh]]:
    """Those that cost an engine least come first."""
    if kind == "mesh":
        triangles = _FEWEST_MESH_TRIANGLES
        while triangles < len(model.faces):
            reduced = simplify(model, triangles=triangles)
            yield [Mesh(positions=reduced.positions, faces=reduced.faces)]
            triangles *= 2
        yield [Mesh(positions=model.positions, faces=model.faces)]
        return
    yield [bounding_box(model.positions) if kind == "box" else enclosing_hull(model.positions)]
    if count > 1:
        pieces, piece_count = face_components(model.faces, len(model.positions))
        if 1 < piece_count <= count:
            yield [enclosing_hull(model.positions[np.unique(model.faces[pieces == at])]) for at in range(piece_count)]
        yield decompose(model, count)


def _gap_under(hulls: list[Mesh], model: Bvh) -> SurfaceDistance:
    corners = np.concatenate([hull.positions[hull.faces] for hull in hulls]).reshape(-1, 3)
    faces = np.arange(len(corners), dtype=np.int32).reshape(-1, 3)
    sampled, points = sample_faces(corners, faces, face_areas(corners, faces), SAMPLE_COUNT)
    is_outside, _ = open_sides(RayScene(corners, faces), points, face_normals(corners, faces[sampled]))
    return summarize(closest_points(model, points[is_outside]).distances)
