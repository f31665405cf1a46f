"""Reduces a mesh to a number of triangles, free of its UVs, and fits the result."""

import numpy as np

from polykiln.compiler.simplify.exposure import vertex_importance
from polykiln.compiler.simplify.fitting import FREE, fit
from polykiln.compiler.simplify.reduction import Reduction
from polykiln.compiler.simplify.samples import sample_surface
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.sampling import face_areas

# The fit follows a mesh with this many times the goal's triangles, whose own error is about a twelfth of the goal's.
REFERENCE_FACTOR = 12
# From here on, the order of the collapses shows in the result.
CAREFUL_FACTOR = 4
# An error is charged over at least this many of the goal's triangles. Less favours the mean, more the worst distance.
LEAST_AREA_TRIANGLES = 5.0
# A closed surface has no fewer.
_FEWEST_COLLAPSIBLE = 4


def reduce_to_count(mesh: Mesh, triangles: int, *, draft: bool = False, bounds_worst: bool = False) -> Mesh:
    """`bounds_worst` spends the triangles on the worst distance, seen or not, and not on the mean."""
    triangle_area = float(face_areas(mesh.positions, mesh.faces).sum(dtype=np.float64)) / triangles
    reduction = Reduction(mesh, least_area=1.0 if bounds_worst else LEAST_AREA_TRIANGLES * triangle_area)
    reduction.reduce(REFERENCE_FACTOR * triangles, share=0.4)
    if draft:
        reduction.reduce(max(triangles, _FEWEST_COLLAPSIBLE), share=0.3)
        return drop_unused_vertices(_largest_faces(reduction.mesh(), triangles))
    reduction.start_lineage()
    reference = reduction.mesh()
    reduction.reduce(CAREFUL_FACTOR * triangles, share=0.25)
    importance = None
    if not bounds_worst:
        importance = vertex_importance(reduction.mesh())
        reduction.weigh(importance)
        importance = importance[reduction.descendants]
    reduction.reduce(max(triangles, _FEWEST_COLLAPSIBLE), share=0.1)
    reduced = _largest_faces(reduction.mesh(), triangles)
    samples = sample_surface(reference, per_face=1, by_area=8 * triangles, importance=importance)
    heirs = reduction.descendants[reference.faces[samples.faces, 0]]
    surface = build_bvh(reference.positions, reference.faces)
    return drop_unused_vertices(fit(reduced, surface, samples, heirs, FREE).mesh)


def _largest_faces(mesh: Mesh, count: int) -> Mesh:
    """The last resort, where no edge can collapse: a thousand faces on one edge, or a goal under four."""
    if len(mesh.faces) <= count:
        return mesh
    a, b, c = mesh.positions[mesh.faces.T]
    return mesh.take_faces(np.sort(np.argsort(-np.linalg.norm(np.cross(b - a, c - a), axis=1), kind="stable")[:count]))
