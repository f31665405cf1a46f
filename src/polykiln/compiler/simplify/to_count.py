"""Reduces a mesh to a number of triangles, free of its UVs, and fits the result."""

from polykiln.compiler.simplify import descent
from polykiln.compiler.simplify.fitting import ASSEMBLED, FREE, fit
from polykiln.compiler.simplify.guide import Guide
from polykiln.compiler.simplify.reduction import Reduction
from polykiln.compiler.simplify.samples import sample_surface
from polykiln.core.mesh import Mesh
from polykiln.geometry.compact import drop_unused_vertices


def reduce_to_count(mesh: Mesh, triangles: int, guide: Guide, *, bounds_worst: bool = False) -> Mesh:
    mesh, steering = descent.prepared(mesh, triangles, guide, bounds_worst=bounds_worst)
    done = descent.descend(mesh, triangles, guide, steering, bounds_worst=bounds_worst)
    reduction, reference = done.reduction, done.reference
    samples = sample_surface(reference, per_face=1, by_area=8 * triangles, importance=done.importance)
    reduced = _within(reduction.mesh(), triangles)
    heirs = reduction.descendants[reference.faces[samples.faces, 0]]
    surface, schedule = (None, ASSEMBLED) if done.fits_mean_only else (reference, FREE)
    fitted = fit(reduced, reduction.locked(), surface, samples, heirs, schedule, reduction.bending())
    return guide.within_bounds(drop_unused_vertices(fitted.mesh))


def draft_to_count(mesh: Mesh, triangles: int) -> Mesh:
    """Quicker: neither weighed, guided nor fitted."""
    least_area = descent.LEAST_AREA_TRIANGLES * descent.area_per_triangle(mesh, triangles)
    reduction = Reduction(mesh, Guide(mesh).steering(mesh), least_area=least_area)
    reduction.reduce(descent.REFERENCE_FACTOR * triangles, share=0.4)
    if descent.is_assembly(reduction.mesh(), triangles):
        reduction.charge_over(0.0)
    reduction.reduce(max(triangles, descent.FEWEST_COLLAPSIBLE), share=0.3)
    return drop_unused_vertices(_within(reduction.mesh(), triangles))


def _within(mesh: Mesh, triangles: int) -> Mesh:
    return mesh.take_faces(descent.largest_faces(mesh, triangles))
