"""The order of the repairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.clean.attributes import repair_normals, without_false_seams, without_non_finite_values
from polykiln.compiler.clean.cracks import snap_cracks
from polykiln.compiler.clean.faces import degenerate_faces, drop_faces, duplicate_faces, non_finite_faces
from polykiln.compiler.clean.junctions import split_at_junctions
from polykiln.compiler.clean.weld import weld
from polykiln.compiler.clean.winding import faces_to_flip, flip_faces
from polykiln.core.arrays import BOOL_1D, I32_1D
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.warning_kinds import of_kind
from polykiln.geometry.compact import drop_unused_vertices, renumber_used, take_vertices
from polykiln.geometry.normals import DEFAULT_CREASE_ANGLE_DEG, shading_normals
from polykiln.geometry.topology import VertexCorners, corners_by_vertex, twin_edges

# Poles and strips leave some faces without area. Many more suggest an interrupted copy, whose tail is zeros.
_ORDINARY_EMPTY_SHARE, _ORDINARY_EMPTY_FACES = 0.2, 100


@dataclass(frozen=True)
class Cleaned:
    mesh: Mesh
    warnings: tuple[str, ...]


def clean(
    mesh: Mesh, materials: Sequence[Material], *, crease_angle_deg: float | None = DEFAULT_CREASE_ANGLE_DEG
) -> Cleaned:
    """Weld each part, drop useless faces and vertices, wind faces outward where no side is stated, and add normals.

    Faces keep their order. Arrays that need no repair are returned as they came.
    """
    warnings = []
    broken = non_finite_faces(mesh)
    if len(broken) == len(mesh.faces) > 0:
        raise PolykilnError("every face has a vertex that is NaN or infinite. Export the model again.")
    if len(broken):
        faces = "1 face that has" if len(broken) == 1 else f"{len(broken):,} faces that have"
        warnings.append(f"Dropped {faces} a NaN or infinite vertex.")
    finite_count = len(mesh.faces) - len(broken)
    mesh, coincident = _welded(without_non_finite_values(drop_faces(mesh, broken)))
    if (empty := finite_count - len(mesh.faces)) > max(_ORDINARY_EMPTY_SHARE * finite_count, _ORDINARY_EMPTY_FACES):
        warnings.append(f"Dropped {empty:,} of {finite_count:,} faces, which have no area. Is the file damaged?")

    # The last entry serves material -1.
    sidedness = [material.double_sided for material in materials] + [None]
    single_sided = np.array([side is False for side in sidedness])
    mesh, around, twins = _without_duplicates(mesh, coincident, single_sided)
    for mend in (split_at_junctions, snap_cracks):
        if mended := mend(mesh, twins):
            del around, twins
            mesh, around, twins = _without_duplicates(*_welded(mended), single_sided)
        del mended

    flipped = faces_to_flip(mesh, twins, np.array([side is None for side in sidedness]))
    del twins
    if flipped.any():
        del around
        mesh = flip_faces(mesh, flipped)
        around = corners_by_vertex(mesh.faces, len(mesh.positions))

    mesh = _with_normals(without_false_seams(mesh, around), around, crease_angle_deg)
    del around
    return Cleaned(drop_unused_vertices(mesh), of_kind("damaged", warnings))


def _with_normals(mesh: Mesh, around: VertexCorners, crease_angle_deg: float | None) -> Mesh:
    return replace(mesh, normals=repair_normals(mesh, lambda: shading_normals(mesh, crease_angle_deg, around)))


def _welded(mesh: Mesh) -> tuple[Mesh, I32_1D | None]:
    mesh, coincident = weld(drop_unused_vertices(mesh))
    degenerate = degenerate_faces(mesh.faces)
    mesh = drop_faces(mesh, degenerate)
    if len(mesh.faces) == 0:
        raise PolykilnError("no face has three different corners, so there is no surface. Export the model again.")
    if len(degenerate):
        # A vertex that only they used must not count in the model's size.
        faces, kept = renumber_used(mesh.faces, len(mesh.positions))
        if kept is not None:
            return take_vertices(mesh, kept, faces), None if coincident is None else coincident[kept]
    return mesh, coincident


def _without_duplicates(
    mesh: Mesh, coincident: I32_1D | None, single_sided: BOOL_1D
) -> tuple[Mesh, VertexCorners, I32_1D]:
    around, twins = _adjacency(mesh)
    duplicates = duplicate_faces(mesh, twins, coincident, single_sided)
    if len(duplicates) == 0:
        return mesh, around, twins
    del around, twins
    mesh = drop_faces(mesh, duplicates)
    if coincident is None:
        return mesh, *_adjacency(mesh)
    # A doubled face has no border, so its seams are still open.
    return _without_duplicates(*_welded(mesh), single_sided)


def _adjacency(mesh: Mesh) -> tuple[VertexCorners, I32_1D]:
    around = corners_by_vertex(mesh.faces, len(mesh.positions))
    return around, twin_edges(mesh.faces, len(mesh.positions), around)
