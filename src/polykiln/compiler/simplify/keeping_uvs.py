"""Reduces a high poly on its own UVs and materials. Seams yield at a price, so any budget is met."""

import math

from polykiln.compiler.simplify import descent
from polykiln.compiler.simplify.fitting import KEEPING_UVS, fit
from polykiln.compiler.simplify.guide import Guide
from polykiln.compiler.simplify.samples import sample_sparsely, sample_surface
from polykiln.compiler.simplify.seams import SeamRules
from polykiln.compiler.simplify.transfer import Transfer
from polykiln.compiler.simplify.wedges import find_wedges
from polykiln.core.mesh import Mesh

# Were seams firm to the last, everything between them would be spent first.
YIELDING = SeamRules(squared_longest_drag=math.inf, drag_cost=0.02, slide_cost=0.15, may_smear=True)
# A change from black to white costs about as much as a surface that moves by this share of the goal's edges.
COLOR_WORTH = 0.15


def color_cost(area_per_triangle: float) -> float:
    return COLOR_WORTH**2 * 2 * area_per_triangle


def reduce_with_yielding_seams(mesh: Mesh, triangles: int, guide: Guide, *, bounds_worst: bool = False) -> Mesh:
    mesh, steering = descent.prepared(mesh, triangles, guide, bounds_worst=bounds_worst)
    # A crease in the shading holds no vertex: a faceted source would be all seams.
    wedges = find_wedges(mesh, split_normals=False)
    seams = YIELDING._replace(
        first_color=wedges.first_color, color_cost=color_cost(descent.area_per_triangle(mesh, triangles))
    )
    done = descent.descend(mesh, triangles, guide, steering, bounds_worst=bounds_worst, wedges=wedges, seams=seams)
    reduced, (corners, values) = done.reduction.mesh(), done.reduction.wedges()
    kept = descent.largest_faces(reduced, triangles)
    heirs = done.reduction.descendants[done.to_reference]

    importance = None if done.importance is None else done.importance[done.to_reference]
    if len(mesh.faces) > (wanted := descent.REFERENCE_FACTOR * triangles):
        samples = sample_sparsely(mesh, by_count=wanted, by_area=8 * triangles, importance=importance)
    else:
        samples = sample_surface(mesh, per_face=2, by_area=8 * triangles, importance=importance)
    surface, starts = None if done.fits_mean_only else done.reference, heirs[mesh.faces[samples.faces, 0]]
    fitted = fit(reduced.take_faces(kept), done.reduction.locked(), surface, samples, starts, KEEPING_UVS)
    transfer = Transfer(mesh, wedges, samples, fitted, corners[kept], values)
    result = guide.within_bounds(transfer.dressed(transfer.normals_creased_anew(heirs)))
    return result if bounds_worst else guide.with_coverage(result)
