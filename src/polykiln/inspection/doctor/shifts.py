"""Lighting that shifts when one level gives way to the next, by more than the change of shape explains."""

import numpy as np

from polykiln.core.arrays import BOOL_1D, Array
from polykiln.inspection.doctor.creases import hard_share
from polykiln.inspection.doctor.findings import Finding
from polykiln.inspection.doctor.level import Level, degrees_between, group_means, marks, patches_of, scatter
from polykiln.inspection.doctor.matching import Reference

_SAMPLES = 30_000
# Of the diagonal. Over a patch this wide, the errors of a sound reduction cancel.
_PATCH_SIDE = 0.08
# Beyond what the faces themselves turn by: on average, and in one region.
_EXCESS_DEG, _LOCAL_EXCESS_DEG, _LEAST_LOCAL_SHARE = 4.5, 15.0, 0.1
_VISIBLE_DEG = 3.0
_FACETED_SHARE, _SMOOTH_SHARE = 0.7, 0.2


def check_shift(level: Level, finer: Level, explained: BOOL_1D, finer_explained: BOOL_1D) -> Finding | None:
    faces, barycentrics = scatter(level.areas, _SAMPLES)
    match = Reference(finer.mesh, finer.materials, finer.shader).match(level, faces, barycentrics)
    kept = match.found & ~explained[faces] & ~finer_explained[match.faces]
    if kept.mean() < 0.1:
        return None
    faces, barycentrics, finer_faces = faces[kept], barycentrics[kept], match.faces[kept]
    points = level.shader.positions(faces, barycentrics)
    patches = patches_of(points, _PATCH_SIDE)
    shaded = level.shader.normals(faces, barycentrics), match.normals[kept]
    flat = level.face_normals[faces], finer.face_normals[finer_faces]

    def patch_turns(first: Array, second: Array) -> Array:
        means = [group_means(patches, axis) for axis in (first - second).T]
        turns: Array = np.degrees(np.linalg.norm(means, axis=0))[patches]
        return turns

    shifts, turns, excess = degrees_between(*shaded), degrees_between(*flat), patch_turns(*shaded) - patch_turns(*flat)
    tilts = degrees_between(shaded[1], finer.shader.vertex_normals(finer_faces, match.barycentrics[kept]))
    lost = tilts * (finer.has_normal_map[finer_faces] & ~level.has_normal_map[faces])
    fix = f"Transfer LOD{finer.number}'s normals to it and make its tangents again, or give it a bake of its own."
    wrong = np.ones(len(faces), np.bool_)
    if lost.mean() > _VISIBLE_DEG:
        cause, fix, wrong = "It has lost the normal map", f"Give it LOD{finer.number}'s material.", lost > 0
    elif hard_share(level) > _FACETED_SHARE and hard_share(finer) < _SMOOTH_SHARE and not level.has_normal_map.any():
        cause = f"It is faceted, and LOD{finer.number} is smooth"
    else:
        if max(excess.mean(), shifts.mean() - turns.mean()) < _EXCESS_DEG:
            wrong = excess > _LOCAL_EXCESS_DEG
        if wrong.mean() < _LEAST_LOCAL_SHARE:
            return None
        cause = f"Its faces turn by {turns[wrong].mean():.0f}, which does not explain that"
    if (angle := float(shifts[wrong].mean())) < _VISIBLE_DEG:
        return None
    worst = (excess * wrong).argmax()
    return Finding(
        code="lighting-shifts",
        fault=f"From LOD{finer.number} to LOD{level.number}, shading normals turn by {angle:.0f} degrees on "
        f"{wrong.mean():.0%} of the surface, so the light pops. {cause}.",
        size=angle,
        unit="degrees",
        place=level.place(faces[worst], points[worst]),
        stage="export",
        fix=fix,
        faces=np.unique(faces[wrong]),
        points=marks(points[wrong]),
    )
