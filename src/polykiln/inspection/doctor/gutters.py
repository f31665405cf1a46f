"""The room between islands, and what fills it."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Texture
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.topology import BORDER, twin_edges
from polykiln.inspection.doctor.coverage import Coverage
from polykiln.inspection.doctor.findings import Finding
from polykiln.inspection.doctor.level import scatter
from polykiln.inspection.doctor.sheets import Sheet

# Bilinear filtering needs about 2 texels; this leaves room for rounded UVs. Large maps are mostly seen in their mips.
_LEAST_GAP_TEXELS, _LEAST_GAP_SHARE = 1.5, 0.75 / 1024
_LEAST_THIN_SHARE, _LEAST_BARE_SHARE = 0.03, 0.3
# Past this share of a baked layout's borders, it is a fault even while the two sides happen to be alike.
_PERVASIVE_SHARE = 0.1
_MOST_POINTS, _NEIGHBORS = 200_000, 12
# Of 255: a difference that shows when it bleeds, and one that is only a lossy format's noise.
_VISIBLE_STEP, _NOISE = 16, 6


@dataclass(frozen=True)
class Rims:
    """Points evenly along the islands' borders."""

    rows: Array
    texels: Array  # in the first tile
    outward: Array
    positions: Array


def rims_of(sheet: Sheet, coverage: Coverage) -> Rims | None:
    corners = np.flatnonzero(twin_edges(sheet.wedges, int(sheet.wedges.max()) + 1) == BORDER)
    corners = corners[(coverage.kept & (sheet.uv_areas > 0))[corners // 3]]
    if not len(corners):
        return None
    rows, ends = corners // 3, np.column_stack([corners % 3, (corners + 1) % 3])
    start, end = (sheet.home_uvs[rows[:, None], ends] * sheet.size).transpose(1, 0, 2)
    lengths = np.linalg.norm(end - start, axis=1)
    count = int(min(2 * lengths.sum() + 1, _MOST_POINTS))
    reached, steps = np.cumsum(lengths), (np.arange(count) + 0.5) * lengths.sum() / count
    edges = np.searchsorted(reached, steps)
    along = (1 - (reached[edges] - steps) / lengths[edges])[:, None]
    outward = unit_rows((end - start)[:, ::-1] * [1, -1]) * np.sign(sheet.signed_uv_areas[rows, None])
    mesh = sheet.level.mesh
    near, far = mesh.positions[mesh.faces[sheet.faces[rows, None], ends]][edges].transpose(1, 0, 2)
    return Rims(rows[edges], start[edges] + along * (end - start)[edges], outward[edges], near + along * (far - near))


def check_gaps(sheet: Sheet, rims: Rims, ignored: Array) -> Finding | None:
    """`ignored` marks the rows whose islands lie on others."""
    from scipy.spatial import KDTree

    islands = sheet.islands[rims.rows]
    some = np.flatnonzero(~np.isin(islands, sheet.islands[ignored]))
    if not len(some):
        return None
    least = max(_LEAST_GAP_TEXELS, _LEAST_GAP_SHARE * sheet.size.max())
    asked = some[:: len(some) // 30_000 + 1]
    gaps, found = KDTree(rims.texels[some]).query(rims.texels[asked], _NEIGHBORS, distance_upper_bound=least)
    others = some[found.clip(max=len(some) - 1)]
    texel_length = np.sqrt(sheet.areas.sum() / (sheet.uv_areas.sum() * sheet.size.prod()))
    # Islands that continue each other, in the image as on the surface, need nothing between them.
    continues = np.linalg.norm(rims.positions[others] - rims.positions[asked, None], axis=2) < 0.5 * texel_length
    faces_it = np.vecdot(rims.outward[others], rims.outward[asked, None]) < 0
    gaps[(islands[others] == islands[asked, None]) | ~faces_it] = np.inf
    gaps[(continues & (gaps < 0.5)).any(axis=1)] = np.inf
    nearest = gaps.argmin(axis=1)
    is_thin = np.isfinite(gaps.min(axis=1))
    thin, across = asked[is_thin], others[np.arange(len(asked)), nearest][is_thin]
    if is_thin.mean() < _LEAST_THIN_SHARE:
        return None
    inside = [(rims.texels[each] - 1.5 * rims.outward[each]) / sheet.size for each in (thin, across)]
    steps = np.max([np.ptp([_at(sheet, each, uvs) for uvs in inside], axis=0) for each in sheet.textures], axis=(0, 2))
    is_pervasive = sheet.normal and is_thin.mean() > _PERVASIVE_SHARE
    if not is_pervasive and np.count_nonzero(steps > _VISIBLE_STEP) < _LEAST_THIN_SHARE * len(asked):
        return None
    gap = float(np.median(np.abs(np.vecdot(rims.texels[across] - rims.texels[thin], rims.outward[thin]))))
    return sheet.finding(
        "gutters-thin",
        f"Along {is_thin.mean():.0%} of their borders, islands are about {gap:.1f} texels apart, so filtering bleeds "
        "one into the next.",
        gap,
        "texels",
        "source",
        f"Pack the islands at least {max(2, sheet.size.max() // 512)} texels apart at this size, then bake again. "
        "If the maps were scaled down, pack for the size that ships.",
        rows=rims.rows[thin],
        place=sheet.place(*_row_and_uv(sheet, rims, thin[steps.argmax()])),
    )


def check_padding(sheet: Sheet, coverage: Coverage, rims: Rims) -> Finding | None:
    free = np.flatnonzero(np.bincount(coverage.cells, minlength=coverage.side**2) == 0)
    if len(free) < 0.02 * coverage.side**2:
        return None
    free_uvs = coverage.uvs(free[scatter(np.ones(len(free)), 4000)[0]])
    for texture in sheet.textures:
        unused = _at(sheet, texture, free_uvs)
        background = np.median(unused, axis=0)
        if (np.abs(unused - background).max(axis=1) <= _NOISE).mean() < 0.5:
            continue
        step = rims.outward / sheet.decode(texture.image).shape[1::-1]
        inner, outer = (
            np.abs(_at(sheet, texture, rims.texels / sheet.size + reach * step) - background).max(axis=1)
            for reach in (-1, 1)
        )
        differs = inner > _VISIBLE_STEP
        bare = np.flatnonzero(differs & (outer <= _NOISE / 2))
        share = len(bare) / len(inner)
        if len(bare) > _LEAST_BARE_SHARE * differs.sum() and share > _LEAST_THIN_SHARE:
            return sheet.finding(
                "gutters-unfilled",
                f"Along {share:.0%} of the islands' borders, the background starts within a texel, so filtering draws "
                "it along the seams.",
                100 * share,
                "% of borders",
                "bake",
                "Bake or export the map again with padding (dilation), at best until the gutters are full.",
                rows=rims.rows[bare],
                place=sheet.place(*_row_and_uv(sheet, rims, bare[inner[bare].argmax()]), texture),
            )
    return None


def _at(sheet: Sheet, texture: Texture, uvs: Array) -> Array:
    return sheet.read(texture, sheet.texels(texture, uvs))


def _row_and_uv(sheet: Sheet, rims: Rims, point: int) -> tuple[int, Array]:
    row = int(rims.rows[point])
    return row, rims.texels[point] / sheet.size + sheet.uvs[row, 0] - sheet.home_uvs[row, 0]
