"""Which faces of a level share an atlas: those of one texture set and, in a merged asset, of one blend mode."""

import numpy as np

from polykiln.core.arrays import I32_1D
from polykiln.core.errors import PolykilnError
from polykiln.core.material import ALPHA_MODES
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.grouping import group_by_key
from polykiln.pipeline.atlases import Sheets
from polykiln.pipeline.file_names import distinct_file_names
from polykiln.pipeline.high_poly import HighPoly
from polykiln.pipeline.names import material_names
from polykiln.pipeline.options.maps import MAX_ATLASES
from polykiln.pipeline.source import Source


def refuse_too_many_sets(source: Source, by: str | None) -> None:
    if by == "part":
        count = len({piece.texture_set for piece in source.pieces})
    else:
        count = len(np.unique(source.mesh.material_ids)) if by else 1
    if count > MAX_ATLASES:
        raise PolykilnError(f"its {count:,} {by}s are too many for a texture set each: the limit is {MAX_ATLASES}.")


def sheets_of(high_poly: HighPoly, mesh: Mesh, *, by: str | None, parts_blend_modes: bool) -> Sheets:
    if not (by or parts_blend_modes):
        return Sheets(np.zeros(len(mesh.faces), np.int32), (("", ""),))
    source = high_poly.source
    if by == "material":
        # Not by piece, since the reduction would open cracks between materials.
        names = material_names(source.materials)
        sets = _nearest_materials(high_poly, mesh)
    else:
        names = list(dict.fromkeys(piece.texture_set for piece in source.pieces))
        sets = np.array([names.index(piece.texture_set) for piece in source.pieces])[mesh.part_ids]
    modes = np.array([ALPHA_MODES.index(piece.alpha_mode) * parts_blend_modes for piece in source.pieces])
    used, of_faces = np.unique(sets * len(ALPHA_MODES) + modes[mesh.part_ids], return_inverse=True)
    used_sets, used_modes = np.divmod(used, len(ALPHA_MODES))
    safe_names = distinct_file_names(names) if by else [""]
    is_mixed = np.bincount(used_sets) > 1
    labels = (
        (safe_names[each], ALPHA_MODES[mode] if is_mixed[each] else "")
        for each, mode in zip(used_sets, used_modes, strict=True)
    )
    return Sheets(of_faces.astype(np.int32), tuple(labels))


def _nearest_materials(high_poly: HighPoly, mesh: Mesh) -> I32_1D:
    """Within each face's own piece: where two pieces meet, the other's surface may well be nearer."""
    source, middles = high_poly.source.mesh, mesh.positions[mesh.faces].mean(axis=1)
    nearest = closest_points(high_poly.bvh, middles).faces
    strays = np.flatnonzero(source.part_ids[nearest] != mesh.part_ids)
    if len(strays):
        starts, members = group_by_key(source.part_ids, len(high_poly.source.pieces))
        for piece in np.unique(mesh.part_ids[strays]).tolist():
            own, asked = members[starts[piece] : starts[piece + 1]], strays[mesh.part_ids[strays] == piece]
            nearest[asked] = own[closest_points(build_bvh(source.positions, source.faces[own]), middles[asked]).faces]
    return source.material_ids[nearest]
