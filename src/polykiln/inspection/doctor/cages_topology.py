"""Poles, large polygons and triangles, each of which needs a quadtree."""

from collections.abc import Iterator

import numpy as np

from polykiln.core.arrays import Array
from polykiln.geometry.subdivision.adaptive import TooCostly
from polykiln.inspection.doctor.cages_cost import CageCost, Waste, counted

# A face's work grows with the valence, through its ring and its depth, and so does the number of such faces.
_MOST_VALENCE = 8
_MOST_TRIANGLE_SHARE, _FEW_TRIANGLES = 0.2, 8


def check_topology(cost: CageCost) -> Iterator[Waste]:
    return filter(None, (_check_limits(cost), _check_valence(cost), _check_triangles(cost)))


def _check_limits(cost: CageCost) -> Waste | None:
    if not isinstance(cost.plans, TooCostly):
        return None
    cause, fix = str(cost.plans).split(". ", 1)
    topology, fault = cost.topology, f"It can be drawn only by global subdivision, since {cause}."
    crowds = np.bincount(topology.corner_faces, np.bincount(topology.corners)[topology.corners])
    return Waste("cage-too-costly", fault, len(crowds), "faces", fix, np.arange(len(crowds)), int(crowds.argmax()))


def _check_valence(cost: CageCost) -> Waste | None:
    """A polygon's middle becomes a vertex with as many edges as it has sides."""
    topology = cost.topology
    is_drawn = ~topology.is_hole
    valences = np.bincount(topology.corners[is_drawn[topology.corner_faces]], minlength=topology.vertex_count)
    sides = topology.face_sizes * is_drawn
    poles, ngons = np.flatnonzero(valences > _MOST_VALENCE), np.flatnonzero(sides > _MOST_VALENCE)
    faults, fixes = [], []
    if len(poles):
        count = counted(len(poles), "vertex has", "vertices have")
        faults.append(f"{count} a high valence, of up to {valences.max():,} at vertex {valences.argmax()}")
        fixes.append("replace each pole with a grid of quads")
    if len(ngons):
        count = counted(len(ngons), "polygon has", "polygons have")
        faults.append(f"{count} up to {sides.max():,} sides, which gives a middle of that valence")
        fixes.append("fill each large polygon with a grid of quads")
    if not faults:
        return None
    polygons = np.union1d(cost.polygons_at(poles), ngons)
    worst = sides.argmax() if sides.max() > valences.max() else cost.polygons_at(np.array([valences.argmax()]))[0]
    fault, size = f"{', and '.join(faults)}.{_work_of(cost, polygons)}", max(sides.max(), valences.max())
    return Waste("cage-valence", fault, size, "edges", f"{', and '.join(fixes).capitalize()}.", polygons, int(worst))


def _check_triangles(cost: CageCost) -> Waste | None:
    """Those of a pole's fan are left to that finding."""
    topology = cost.topology
    is_drawn = ~topology.is_hole
    triangles = np.flatnonzero((topology.face_sizes == 3) & is_drawn)
    triangles = np.setdiff1d(triangles, cost.polygons_at(np.flatnonzero(np.bincount(topology.corners) > _MOST_VALENCE)))
    share = len(triangles) / max(is_drawn.sum(), 1)
    if len(triangles) <= _FEW_TRIANGLES or share <= _MOST_TRIANGLE_SHARE:
        return None
    fault = (
        f"{len(triangles):,} of its faces, or {share:.0%}, are triangles, each of which is three irregular patches."
        f"{_work_of(cost, triangles)}"
    )
    fix = "Join the triangles into quads, or retopologise. If it is not meant to be smooth, export it as triangles."
    return Waste(
        "cage-triangles", fault, 100 * share, "percent", fix, triangles, triangles[cost.work[triangles].argmax()]
    )


def _work_of(cost: CageCost, polygons: Array) -> str:
    work = cost.work[polygons].sum()
    if not work:
        return ""
    return (
        f" {counted(len(polygons), 'face there sums', 'faces there sum')} {work:,.0f} weighted points for each pose, "
        f"which is {work / cost.work.sum():.0%} of the cage's work."
    )
