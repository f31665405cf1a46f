"""Subdivision cages that are costly to draw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from polykiln.core.arrays import I32_1D
from polykiln.core.mesh import Mesh, PolyMesh, Rules
from polykiln.inspection.doctor.findings import Finding
from polykiln.inspection.doctor.level import Level, marks

if TYPE_CHECKING:
    from polykiln.inspection.doctor.cages_cost import CageCost, Waste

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


def is_stated_cage(mesh: PolyMesh) -> bool:
    """Such tags outlive the triangulation of a low poly, so it must have other faces too."""
    return (
        _has_tags(mesh) and (mesh.rules or Rules()).scheme == "catmull-clark" and mesh.triangle_count > mesh.face_count
    )


def _has_tags(mesh: PolyMesh) -> bool:
    return mesh.creases is not None or bool(mesh.rules and mesh.rules.is_stated)


def _check_cage(level: Level, part: CagedPart, remarks: dict[str, list[str]], *, has_levels: bool) -> Iterator[Finding]:
    """What may well be a finished low poly gets only `remarks`, which are by kind."""
    cage = part.stored.cage.mesh if part.stored.cage else part.stored
    certainty = _certainty(level, part, cage, has_levels=has_levels)
    if certainty == "no":
        return
    # These load SciPy, which a triangle asset need not wait for.
    from polykiln.inspection.doctor.cages_cost import CageCost, counted
    from polykiln.inspection.doctor.cages_creases import border_crease_count, check_creases
    from polykiln.inspection.doctor.cages_topology import check_topology

    cost, name = CageCost(cage), level.place(part.faces[0]).part
    where = f" of '{name}'" if name else ""
    for waste in (*check_topology(cost), *check_creases(cost)):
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
    is_finished = has_levels or level.has_normal_map[part.faces].any()
    if _has_tags(cage):
        return "no" if is_finished and not quad_count else "yes"
    if is_finished or 4 * quad_count < cage.triangle_count or cage.face_count > _MOST_UNSTATED_FACES:
        return "no"
    return "maybe" if _has_hard_edges(part.mesh) else "yes"


def _has_hard_edges(mesh: Mesh) -> bool:
    if mesh.normals is None:
        return False
    at_corners, some = mesh.normals.values[mesh.normals.rows(mesh.faces)], np.zeros_like(mesh.positions)
    some[mesh.faces] = at_corners
    return bool((np.abs(at_corners - some[mesh.faces]) > 0.01).any())


def _placed(waste: "Waste", level: Level, part: CagedPart, cost: "CageCost") -> Finding:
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
