"""How far two surfaces are from each other."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_2D, I32_2D
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.compact import renumber_used
from polykiln.geometry.sampling import face_areas, sample_faces

# On each surface. The mean is then good to about 1%.
SAMPLE_COUNT = 16_000
# A result with more vertices than this is no low poly, and only some of them are measured.
_MOST_VERTICES = 200_000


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
    """From points on each surface to the other. The result's vertices count towards the maximum, so spikes show.

    To measure several results against one source, call `sample_surface` on it once and pass `source_samples`.
    """
    if source_samples is None:
        source_samples = sample_surface(source_positions, source_faces)
    outward = closest_points(build_bvh(result.positions, result.faces), source_samples)
    inward = closest_points(source_bvh, sample_surface(result.positions, result.faces, len(source_samples)))
    distances = np.concatenate([outward.distances, inward.distances], dtype=np.float64)
    _, used = renumber_used(result.faces, len(result.positions))
    vertices = result.positions if used is None else result.positions[used]
    spikes = closest_points(source_bvh, vertices[:: len(vertices) // _MOST_VERTICES + 1]).distances
    rank = int(0.99 * len(distances))
    return SurfaceDistance(
        mean=float(distances.mean()),
        rms=float(np.sqrt(np.mean(distances**2))),
        percentile_99=float(np.partition(distances, rank)[rank]),
        max=float(max(distances.max(), spikes.max())),
    )
