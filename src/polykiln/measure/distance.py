"""How far two surfaces are from each other."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_2D, I32_2D
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.compact import renumber_used
from polykiln.geometry.sampling import face_areas, sample_faces
from polykiln.measure.farthest import farthest_vertex_distance

# On each surface. The mean is then good to about 1%.
SAMPLE_COUNT = 10_000
# The faces of this many of the worst samples are sampled again, each this many times, in search of the maximum.
_WORST_SAMPLES, _SECOND_LOOK = 64, 48


@dataclass(frozen=True)
class SurfaceDistance:
    """In the meshes' own units."""

    mean: float
    rms: float
    percentile_99: float
    max: float


def sample_surface(positions: F32_2D, faces: I32_2D, count: int = SAMPLE_COUNT) -> F32_2D:
    """Seeded points, spread by area."""
    return sample_faces(positions, faces, face_areas(positions, faces), count)[1]


def surface_distance(
    source_positions: F32_2D,
    source_faces: I32_2D,
    source_bvh: Bvh,
    result: Mesh,
    *,
    source_samples: F32_2D | None = None,
) -> SurfaceDistance:
    """From points on each surface to the other. Every vertex of both counts towards the maximum, so spikes show.

    To measure several results against one source, call `sample_surface` on it once and pass `source_samples`.
    """
    if source_samples is None:
        source_samples = sample_surface(source_positions, source_faces)
    result_bvh = build_bvh(result.positions, result.faces)
    areas = face_areas(result.positions, result.faces)
    faces, points = sample_faces(result.positions, result.faces, areas, len(source_samples))
    outward, inward = closest_points(result_bvh, source_samples).distances, closest_points(source_bvh, points).distances
    distances = np.concatenate([outward, inward], dtype=np.float64)
    # A face that bridges a hollow is farthest from the source somewhere between its corners.
    worst = result.faces[faces[np.argsort(inward, kind="stable")[-_WORST_SAMPLES:]]]
    _, points = sample_faces(result.positions, worst, np.ones(len(worst), np.float32), len(worst) * _SECOND_LOOK)
    _, used = renumber_used(result.faces, len(result.positions))
    points = np.concatenate([points, result.positions if used is None else result.positions[used]])
    farthest = float(max(distances.max(), closest_points(source_bvh, points).distances.max()))
    rank = int(0.99 * len(distances))
    return SurfaceDistance(
        mean=float(distances.mean()),
        rms=float(np.sqrt(np.mean(distances**2))),
        percentile_99=float(np.partition(distances, rank)[rank]),
        max=farthest_vertex_distance(source_bvh, result_bvh, farthest),
    )
