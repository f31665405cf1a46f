"""Sharp edges: hard ones that lack a UV cut, and smooth ones that should be hard."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import BOOL_1D, Array
from polykiln.inspection.doctor.findings import Finding
from polykiln.inspection.doctor.level import Level, degrees_between, group_means, marks, scatter
from polykiln.inspection.doctor.matching import Reference
from polykiln.inspection.doctor.sheets import Sheet

# A smaller split leaves a line too faint to see.
_HARD_DEG = 15.0
_LEAST_UNCUT_TEXELS, _LEAST_UNCUT_SHARE = 16, 0.02
# An edge this sharp is a corner where the map or the source shows a flat face beside it; a right angle, beside a panel.
_CORNER_DEG, _RIGHT_ANGLE_DEG, _COPLANAR_DEG = 55.0, 80.0, 0.5
_BENT_DEG = 18.0
# A face is really flat if what it stands for strays by less than this share of what its vertex normals do.
_FLAT_SHARE = 0.35
_LEAST_BENT_SHARE, _LEAST_PANEL_SHARE = 0.05, 0.2


def check_cuts(sheet: Sheet) -> Finding | None:
    """For a sheet with a normal map of its own."""
    level, edges = sheet.level, sheet.level.edges
    rows = np.full(len(level.mesh.faces), -1)
    rows[sheet.faces] = np.arange(len(sheet.faces))
    splits = _splits(level)
    is_stated = ((rows >= 0) & level.states_normals)[edges.faces].all(axis=1)
    hard = np.flatnonzero(is_stated & (splits > _HARD_DEG))
    here, there = (3 * rows[each[hard] // 3] + each[hard] % 3 for each in (edges.here, edges.there))
    uncut = (sheet.wedges.ravel()[here] == sheet.wedges.ravel()[there]).all(axis=1)
    hard, here, there = hard[uncut], here[uncut], there[uncut]
    ends = sheet.uvs.reshape(-1, 2)[here]
    lengths = np.linalg.norm((ends[:, 1] - ends[:, 0]) * sheet.size, axis=1)
    if lengths.sum() < max(_LEAST_UNCUT_TEXELS, _LEAST_UNCUT_SHARE * sheet.size.max()):
        return None
    worst, angle = (lengths * splits[hard]).argmax(), np.average(splits[hard], weights=lengths)
    finding = sheet.finding(
        "hard-edge-uncut",
        f"{len(hard):,} hard edge{'s have' if len(hard) > 1 else ' has'} no UV cut. Along {lengths.sum():,.0f} texels, "
        f"sides whose normals are {angle:.0f} degrees apart share the normal map's texels, which draws a line.",
        float(lengths.sum()),
        "texels",
        "source",
        "Cut the UVs along every hard edge and leave a gutter, or make the edges smooth. Then bake again.",
        rows=np.r_[here[:, 0], there[:, 0]] // 3,
        place=sheet.place(here[worst, 0] // 3, ends[worst].mean(axis=0)),
    )
    return replace(finding, points=marks(level.mesh.positions[level.mesh.faces.ravel()[edges.here[hard]]].mean(axis=1)))


def check_smoothing(level: Level, source: Reference | None) -> Finding | None:
    if not level.states_normals.any():
        return None
    pairs = level.edges.faces
    folds = degrees_between(*level.face_normals[pairs.T])
    smooth = (_splits(level) < 1) & (level.areas[pairs] > 0).all(axis=1)
    strays = degrees_between(level.corner_normals, level.face_normals[:, None])
    is_bent = level.states_normals & (strays.max(axis=1) > _BENT_DEG) & (strays.max(axis=1) < 90)
    suspects = np.flatnonzero(is_bent & _touching(level, smooth & (folds > _CORNER_DEG)))
    if level.areas[suspects].sum() <= _LEAST_BENT_SHARE * level.areas.sum():
        return None
    rows, barycentrics = scatter(level.areas[suspects], 40_000)
    faces = suspects[rows].astype(np.int32)

    def stray(normals: Array) -> Array:
        return group_means(faces, degrees_between(normals, level.face_normals[faces]), len(level.areas))

    bends = stray(level.shader.vertex_normals(faces, barycentrics))
    is_bent = bends > _BENT_DEG
    undone = is_bent & level.has_normal_map & (stray(level.shader.normals(faces, barycentrics)) < _FLAT_SHARE * bends)
    if source:
        flat, least = stray(source.match(level, faces, barycentrics).normals) < _FLAT_SHARE * bends, _LEAST_BENT_SHARE
    else:
        in_panel = level.mask(pairs[folds < _COPLANAR_DEG])
        flat, least = in_panel & _touching(level, smooth & (folds > _RIGHT_ANGLE_DEG)), _LEAST_PANEL_SHARE
    for chosen, limit in ((undone, _LEAST_BENT_SHARE), (is_bent & flat, least)):
        if (share := level.areas[chosen].sum() / level.areas.sum()) > limit:
            angle, marked = np.average(bends[chosen], weights=level.areas[chosen]), np.flatnonzero(chosen)
            effect = "The normal map undoes that with gradients, which compression and mips spoil"
            return Finding(
                code="smoothing-gradient",
                fault=f"Normals are smoothed across sharp corners, and lean {angle:.0f} degrees from flat faces on "
                f"{share:.0%} of the surface. {effect if chosen is undone else 'Those faces look swollen'}.",
                size=float(angle),
                unit="degrees",
                place=level.place(int((chosen * bends * level.areas).argmax())),
                stage="source",
                fix="Make those edges hard and cut the UVs there, or bevel them and weight the normals by area. "
                "Then bake again.",
                faces=marked.astype(np.int32),
                points=marks(level.centers(marked)),
            )
    return None


def hard_share(level: Level) -> float:
    """Of the edges at which faces fold, those at which the normals are split."""
    is_folded = degrees_between(*level.face_normals[level.edges.faces.T]) > 2
    return float((_splits(level)[is_folded] > 1).mean()) if is_folded.any() else 0.0


def _splits(level: Level) -> Array:
    """Per edge: the angle between its two sides' normals, at its middle."""
    normals = level.corner_normals.reshape(-1, 3)
    splits: Array = degrees_between(normals[level.edges.here], normals[level.edges.there]).mean(axis=1)
    return splits


def _touching(level: Level, edges: BOOL_1D) -> BOOL_1D:
    """The faces with a vertex on one of these edges."""
    touching: BOOL_1D = np.isin(level.welded, level.welded.ravel()[level.edges.here[edges]]).max(axis=1)
    return touching
