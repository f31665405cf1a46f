"""An asset against the high poly that it stands for."""

import numpy as np

from polykiln.core.arrays import BOOL_1D
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.sampling import face_areas, face_normals, open_sides, sample_faces
from polykiln.inspection.doctor.findings import Finding
from polykiln.inspection.doctor.level import Level, degrees_between, group_means, marks, patches_of, scatter
from polykiln.inspection.doctor.matching import Reference

_SAMPLES = 40_000
# Of the diagonal, or of a typical edge if that is more: a coarse mesh cannot be close everywhere.
_FAR, _FAR_IN_EDGES = 0.02, 0.5
_LEAST_FAR_SHARE = 0.01
# Shading is compared in patches of about this many samples, since detail finer than a texel is no fault.
_PATCH_SIDE_SAMPLES = 5
_WRONG_DEG, _LEAST_WRONG_SHARE = 10.0, 0.02
# A map that leaves this share of the error that there would be without it does nothing for the asset.
_USELESS_SHARE, _LEAST_ERROR_DEG = 0.95, 3.0


def check_shape(level: Level, source: Reference) -> Finding | None:
    mesh, high = level.mesh, source.mesh
    limit = max(_FAR, _FAR_IN_EDGES * float(np.average(np.sqrt(2 * level.areas), weights=level.areas)))
    faces, points = sample_faces(mesh.positions, mesh.faces, level.areas, _SAMPLES // 4)
    outward = closest_points(build_bvh(high.positions, high.faces), points).distances
    high_faces, seen = sample_faces(high.positions, high.faces, face_areas(high.positions, high.faces), _SAMPLES // 4)
    seen = seen[np.logical_or(*open_sides(source.rays, seen, face_normals(high.positions, high.faces[high_faces])))]
    inward = closest_points(build_bvh(mesh.positions, mesh.faces), seen)
    for whose, other, distances, near_faces, at in (
        ("the surface", "the source", outward, faces, points),
        ("the source's visible surface", "the asset", inward.distances, inward.faces, seen),
    ):
        far = distances > limit
        if far.sum() > _LEAST_FAR_SHARE * len(far):
            worst = distances.argmax()
            return Finding(
                code="shape-differs",
                fault=f"{far.mean():.0%} of {whose} is far from {other}, by up to "
                f"{distances[worst]:.1%} of the diagonal.",
                size=float(100 * distances[worst]),
                unit="% of the diagonal",
                place=level.place(near_faces[worst], at[worst]),
                stage="source",
                fix="Check that both files are of one version and pose. Fit the low poly to the source, or rebuild it.",
                faces=np.unique(near_faces[far]),
                points=marks(at[far]),
            )
    return None


def check_shading(level: Level, source: Reference, judged: BOOL_1D) -> Finding | None:
    """`judged` marks the faces with a normal map in which no other fault was found."""
    faces, barycentrics = scatter(level.areas * judged, _SAMPLES)
    match = source.match(level, faces, barycentrics)
    if match.found.mean() < 0.1:
        return None
    faces, barycentrics, wanted = faces[match.found], barycentrics[match.found], match.normals[match.found]
    points = level.shader.positions(faces, barycentrics)
    errors = degrees_between(level.shader.normals(faces, barycentrics), wanted)
    unmapped = degrees_between(level.shader.vertex_normals(faces, barycentrics), wanted)
    side = _PATCH_SIDE_SAMPLES * np.sqrt(level.areas[judged].sum() / _SAMPLES)
    patches = patches_of(points, side)
    excess = (group_means(patches, errors - unmapped) * (np.bincount(patches) > _PATCH_SIDE_SAMPLES))[patches]
    wrong = excess > _WRONG_DEG
    if errors.mean() > max(_USELESS_SHARE * unmapped.mean(), _LEAST_ERROR_DEG) and wrong.mean() < _LEAST_WRONG_SHARE:
        wrong[:] = True
    if wrong.mean() < _LEAST_WRONG_SHARE:
        return None
    worst, angle = excess.argmax(), float(errors[wrong].mean())
    return Finding(
        code="shading-differs",
        fault=f"On {wrong.mean():.0%} of the mapped surface, shading is {angle:.0f} degrees from the source's. Without "
        f"the normal map it would be {unmapped[wrong].mean():.0f}.",
        size=angle,
        unit="degrees",
        place=level.place(faces[worst], points[worst]),
        stage="bake",
        fix="Bake again from this source, onto the very mesh that ships. "
        "If only one spot is wrong, the baker's rays met another part there.",
        faces=np.unique(faces[wrong]),
        points=marks(points[wrong]),
    )
