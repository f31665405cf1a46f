"""Texel density that neither is even nor follows the detail."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.inspection.doctor.coverage import Coverage
from polykiln.inspection.doctor.findings import Finding
from polykiln.inspection.doctor.level import scatter, weighted_median
from polykiln.inspection.doctor.sheets import Sheet

# From the median, in texels per unit length. Flattening alone moves single faces further than whole islands.
_ISLAND_RATIO, _FACE_RATIO = 1.9, 2.8
_LEAST_STARVED_SHARE, _LEAST_LAVISH_SHARE = 0.02, 0.1
# A region whose texels change less than this share of what the others' do is plain.
_PLAIN = 0.5
# Below this even a plain region is blurred beside its neighbours.
_LEAST_RATIO = 0.25
# Of 255 per texel: flat colour, such as a palette's, which looks the same at any density.
_FLAT_COLOR = 0.5


def check_density(sheet: Sheet, coverage: Coverage) -> Finding | None:
    rows = np.flatnonzero(coverage.kept)
    areas, uv_areas, islands = sheet.areas[rows], sheet.uv_areas[rows], sheet.islands[rows]
    of_faces = np.sqrt(uv_areas / areas)
    if not (median := weighted_median(of_faces, areas)):
        return None
    of_faces /= median
    of_islands = np.sqrt(np.bincount(islands, uv_areas)[islands] / np.bincount(islands, areas)[islands]) / median
    starved = (of_islands < 1 / _ISLAND_RATIO) | (of_faces < 1 / _FACE_RATIO)
    lavish = (of_islands > _ISLAND_RATIO) | (of_faces > _FACE_RATIO)
    if not (ordinary := ~starved & ~lavish).any():
        return None
    for odd, weights, least in ((starved, areas, _LEAST_STARVED_SHARE), (lavish, uv_areas, _LEAST_LAVISH_SHARE)):
        if weights[odd].sum() < least * weights.sum():
            continue
        ratio, share = weighted_median(of_faces[odd], areas[odd]), areas[odd].sum() / areas.sum()
        detail, usual = _detail(sheet, rows[odd]), _detail(sheet, rows[ordinary])
        is_palette = sheet.color and not sheet.normal and max(detail, usual * (odd is lavish)) < _FLAT_COLOR
        is_plain = detail < _PLAIN * usual
        if is_palette or (is_plain and ratio > _LEAST_RATIO if odd is starved else not is_plain):
            continue
        return sheet.finding(
            "texel-density",
            f"{share:.0%} of the surface has {ratio:.2g} times the median texel density, "
            + ("and is not plain enough to do with so few." if odd is starved else "with no finer detail to use it."),
            ratio,
            "times the median",
            "source",
            "Give the islands one scale, or scale them by their detail; relax any that is squeezed; then bake again.",
            rows=rows[odd],
            place=sheet.place(int(rows[odd][weights[odd].argmax()])),
        )
    return None


def _detail(sheet: Sheet, rows: Array) -> float:
    """The mean change from a texel to the next, over all maps. With no maps, that of the vertex normals."""
    if not sheet.textures:
        spreads = np.linalg.norm(np.ptp(sheet.level.corner_normals[sheet.faces[rows]], axis=1), axis=1)
        return float(spreads @ np.sqrt(sheet.areas[rows]) / np.sqrt(sheet.areas[rows] * sheet.uv_areas[rows]).sum())
    chosen, barycentrics = scatter(sheet.areas[rows], 8000)
    uvs, change = sheet.uvs_at(rows[chosen], barycentrics), 0.0
    for texture in sheet.textures:
        texels = sheet.texels(texture, uvs)
        here = sheet.read(texture, texels)
        change += sum(float(np.abs(sheet.read(texture, texels + step) - here).mean()) for step in np.eye(2, dtype=int))
    return change / 2
