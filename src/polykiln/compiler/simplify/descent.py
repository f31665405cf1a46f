"""The collapses from a source down to a count: quick at first, and then with care for what can be seen."""

from dataclasses import dataclass

import numpy as np

from polykiln.compiler.simplify.exposure import vertex_importance
from polykiln.compiler.simplify.guide import Guide, Steering
from polykiln.compiler.simplify.locks import LocksForbidError
from polykiln.compiler.simplify.reduction import Reduction
from polykiln.compiler.simplify.seams import SeamRules
from polykiln.compiler.simplify.sewing import sewn
from polykiln.compiler.simplify.wedges import Wedges
from polykiln.core.arrays import F32_1D, I32_1D
from polykiln.core.mesh import Mesh
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.topology import face_components

# The fit follows a mesh with this many times the goal's triangles, whose own error is about a twelfth of the goal's.
REFERENCE_FACTOR = 12
# From here on, the order of the collapses shows in the result.
CAREFUL_FACTOR = 4
# An error is charged over at least this many of the goal's triangles. Less favours the mean, more the worst distance.
LEAST_AREA_TRIANGLES = 5.0
# An assembly has this share of its faces in pieces with less area than so many of the goal's triangles.
ASSEMBLY_SHARE, SMALL_PIECE_TRIANGLES = 0.25, 50.0
# Half the surface of the faces' bounding boxes, over their own: about 5 on a scan.
LOOSEST_BOXES = 100.0
# A closed surface has no fewer.
FEWEST_COLLAPSIBLE = 4


@dataclass(frozen=True)
class Descent:
    reduction: Reduction  # its lineage starts at the reference
    reference: Mesh
    to_reference: I32_1D  # with wedges: where each of the source's vertices is in the reference
    importance: F32_1D | None  # at the reference's vertices
    fits_mean_only: bool


def is_assembly(mesh: Mesh, triangles: int) -> bool:
    """Details must then go whole, so the worst distance is past saving, and to chase it would bend what is left."""
    pieces = face_components(mesh.faces, len(mesh.positions))[0]
    areas = np.bincount(pieces, face_areas(mesh.positions, mesh.faces))
    small = areas < min(SMALL_PIECE_TRIANGLES / triangles, 1 / SMALL_PIECE_TRIANGLES) * areas.sum()
    return bool(small[pieces].mean() > ASSEMBLY_SHARE)


def is_searchable(mesh: Mesh) -> bool:
    """False if long, thin, slanting faces fill each other's bounding boxes, so that a tree of boxes prunes nothing."""
    faces = mesh.faces[:: len(mesh.faces) // 4096 + 1].copy()
    sides = np.ptp(mesh.positions[faces], axis=1)
    boxes = np.vecdot(sides, np.roll(sides, 1, axis=1)).sum(dtype=np.float64)
    return bool(boxes <= LOOSEST_BOXES * face_areas(mesh.positions, faces).sum(dtype=np.float64))


def area_per_triangle(mesh: Mesh, triangles: int) -> float:
    return float(face_areas(mesh.positions, mesh.faces).sum(dtype=np.float64)) / triangles


def with_room_for_cards(mesh: Mesh, triangles: int, guide: Guide) -> tuple[Mesh, Steering]:
    cards = guide.cards(mesh)
    if cards and (thinned := cards.thinned(triangles)) is not mesh:
        mesh = drop_unused_vertices(thinned)
        cards = guide.cards(mesh)
    return mesh, guide.steering(mesh, cards.corners()) if cards else guide.steering(mesh)


def prepared(mesh: Mesh, triangles: int, guide: Guide, *, bounds_worst: bool) -> tuple[Mesh, Steering]:
    """Without the pieces, or the gaps between them, that collapses would make a mess of."""
    if bounds_worst:
        return mesh, guide.steering(mesh)
    mesh, steering = with_room_for_cards(mesh, triangles, guide)
    spared = np.concatenate([steering.locked, steering.card_corners])
    if guide.deforms or (joined := sewn(mesh, triangles, spared)) is mesh:
        return mesh, steering
    return with_room_for_cards(joined, triangles, guide)


def descend(
    mesh: Mesh,
    triangles: int,
    guide: Guide,
    steering: Steering,
    *,
    bounds_worst: bool,
    wedges: Wedges | None = None,
    seams: SeamRules = SeamRules(),  # noqa: B008
) -> Descent:
    """`bounds_worst` spends the triangles on the worst distance, seen or not, and not on the mean."""
    least_area = 1.0 if bounds_worst else LEAST_AREA_TRIANGLES * area_per_triangle(mesh, triangles)
    reduction = Reduction(mesh, steering, wedges, least_area)
    reduction.reduce(REFERENCE_FACTOR * triangles, share=0.4, seams=seams.roughly())
    reference, to_reference = reduction.mesh(), reduction.descendants
    reduction.start_lineage()
    if assembled := not bounds_worst and is_assembly(reference, triangles):
        reduction.charge_over(0.0)
    reduction.reduce(CAREFUL_FACTOR * triangles, share=0.25, seams=seams)
    importance = None
    mean_only = assembled or not (bounds_worst or is_searchable(reference))
    if not bounds_worst and is_searchable(careful := reduction.mesh()):
        importance = vertex_importance(careful, guide.stops(careful))
        reduction.weigh(importance)
        importance = importance[reduction.descendants]
    reduction.reduce(max(triangles, FEWEST_COLLAPSIBLE), share=0.1, seams=seams)
    if reduction.face_count <= triangles or len(steering.locked) == 0:
        return Descent(reduction, reference, to_reference, importance, mean_only)

    # Where collapses stick depends on their order. This order knows no budget, so the count that it names will do.
    reduction = Reduction(mesh, steering, wedges)
    reference, to_reference = reduction.mesh(), reduction.descendants
    reduction.start_lineage()
    reduction.reduce(0, share=0.2, seams=seams.roughly())
    if reduction.face_count > triangles:
        raise LocksForbidError(reduction.face_count)
    return Descent(reduction, reference, to_reference, None, mean_only)


def largest_faces(mesh: Mesh, count: int) -> I32_1D:
    """The last resort, where no edge can collapse: a thousand faces on one edge, or a goal under four."""
    return np.sort(np.argsort(-face_areas(mesh.positions, mesh.faces), kind="stable")[:count])
