"""Subdivision cages that are costly to draw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from polykiln.core.arrays import I32_1D, Array
from polykiln.core.mesh import Mesh, PolyMesh, Rules
from polykiln.geometry.subdivision.adaptive import TooCostly
from polykiln.inspection.doctor.cages_cost import CageCost, Waste, counted
from polykiln.inspection.doctor.cages_creases import border_crease_count, check_creases
from polykiln.inspection.doctor.findings import Finding
from polykiln.inspection.doctor.level import Level, marks

# A face's work grows with the valence, through its ring and its depth, and so does the number of such faces.
_MOST_VALENCE = 8
_MOST_TRIANGLE_SHARE, _FEW_TRIANGLES = 0.2, 8
# Quads that state nothing are a sculpt or a scan past this many.
_MOST_UNSTATED_FACES = 100_000


@dataclass(frozen=True)
class CagedPart:
    stored: PolyMesh
    mesh: Mesh  # its triangles
    faces: I32_1D  # the level's face for each of those


def check_cages(levels: Sequence[Level], parts: Sequence[Sequence[CagedPart]], warnings: list[str]) -> list[Finding]:
    """`parts` has an entry for each level."""
    findings, remarks = list[Finding](), dict[str, list[str]]()
    for level, own in zip(levels, parts, strict=True):
        for part in own:
            findings += _check_cage(level, part, remarks, has_levels=len(levels) > 1)
    for first, *others in remarks.values():
        warnings.append(first + f" Likewise on {len(others):,} more of its parts." * bool(others))
    return findings


def _check_cage(level: Level, part: CagedPart, remarks: dict[str, list[str]], *, has_levels: bool) -> Iterator[Finding]:
    """What may well be a finished low poly gets only `remarks`, which are by kind."""
    cage = part.stored.cage.mesh if part.stored.cage else part.stored
    certainty = _certainty(level, part, cage, has_levels=has_levels)
    if certainty == "no":
        return
    cost, name = CageCost(cage), level.place(part.faces[0]).part
    where = f" of '{name}'" if name else ""
    for waste in filter(
        None, (_check_limits(cost), _check_valence(cost), _check_triangles(cost), *check_creases(cost))
    ):
        if certainty == "yes":
            yield _placed(waste, level, part, cost)
        else:
            remarks.setdefault(waste.code, []).append(
                f"If the mesh{where} is a subdivision cage: {waste.fault} {waste.fix}"
            )
    if count := border_crease_count(cost):
        edges = counted(count, "border edge", "border edges")
        remark = f"Creases on {edges}{where} are needless: borders are always sharp. They cost nothing to draw."
        remarks.setdefault("border", []).append(remark)


def _certainty(level: Level, part: CagedPart, cage: PolyMesh, *, has_levels: bool) -> Literal["yes", "maybe", "no"]:
    if (cage.rules or Rules()).scheme != "catmull-clark":
        return "no"
    if part.stored.cage:
        return "yes"
    quad_count = 0 if cage.face_starts is None else int((np.diff(cage.face_starts) == 4).sum())
    # USD's default is to subdivide, so that alone does not make a cage of triangles.
    if cage.creases is not None or (cage.rules and quad_count):
        return "yes"
    is_finished = has_levels or level.has_normal_map[part.faces].any()
    if is_finished or 4 * quad_count < cage.triangle_count or cage.face_count > _MOST_UNSTATED_FACES:
        return "no"
    return "maybe" if _has_hard_edges(part.mesh) else "yes"


def _has_hard_edges(mesh: Mesh) -> bool:
    if mesh.normals is None:
        return False
    at_corners, some = mesh.normals.values[mesh.normals.rows(mesh.faces)], np.zeros_like(mesh.positions)
    some[mesh.faces] = at_corners
    return bool((np.abs(at_corners - some[mesh.faces]) > 0.01).any())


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
    worst = sides.argmax() if sides.max() > valences.max() else cost.polygons_at(valences.argmax()[None])[0]
    fault, size = f"{', and '.join(faults)}.{_work_of(cost, polygons)}", max(sides.max(), valences.max())
    return Waste("cage-valence", fault, size, "edges", f"{', and '.join(fixes).capitalize()}.", polygons, worst)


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


def _placed(waste: Waste, level: Level, part: CagedPart, cost: CageCost) -> Finding:
    topology = cost.topology
    if part.stored.cage:
        from scipy.spatial import KDTree

        corners = np.nan_to_num(cost.mesh.positions[topology.corners], posinf=0, neginf=0)
        middles = np.add.reduceat(corners, topology.face_starts[:-1]) / topology.face_sizes[:, None]
        centers = part.mesh.positions[part.mesh.faces].mean(axis=1)
        polygons = KDTree(middles).query(centers)[1]
        worst = np.linalg.norm(centers - middles[waste.worst], axis=1).argmin()
    else:
        polygons = np.repeat(np.arange(topology.face_count), topology.face_sizes - 2)
        worst = np.searchsorted(polygons, waste.worst)
    faces = np.union1d(part.faces[np.isin(polygons, waste.polygons)], part.faces[worst])
    return Finding(
        code=waste.code,
        fault=waste.fault,
        size=float(waste.size),
        unit=waste.unit,
        place=level.place(part.faces[worst]),
        stage="source",
        fix=waste.fix,
        faces=faces,
        points=marks(level.centers(faces)),
    )
