"""How far two surfaces are from each other as they move."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polykiln.core.arrays import F32_2D, Array
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map
from polykiln.core.rig import Moment, Pose
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.compact import take_vertices
from polykiln.geometry.sampling import face_areas, sample_faces
from polykiln.geometry.skinning import posed_positions

# In each pose. Over all poses the mean is then good to about 2%.
_SAMPLES = 4000


@dataclass(frozen=True)
class MotionError:
    """In the meshes' own units."""

    mean: float
    percentile_99: float
    max: float
    worst: Moment


def points_in_motion(mesh: Mesh, poses: Sequence[Pose]) -> list[F32_2D]:
    """The same seeded points of the surface in each pose. Only their own faces are posed."""
    faces, _ = sample_faces(mesh.positions, mesh.faces, face_areas(mesh.positions, mesh.faces), _SAMPLES)
    shares = np.random.default_rng(0).dirichlet(np.ones(3), len(faces)).astype(np.float32)
    corners = np.arange(3 * len(faces), dtype=np.int32).reshape(-1, 3)
    bare = Mesh(positions=mesh.positions, faces=corners, skin=mesh.skin, morphs=mesh.morphs)
    sampled = take_vertices(bare, mesh.faces[faces].reshape(-1), corners)
    return [np.einsum("nk,nkc->nc", shares, posed_positions(sampled, pose).reshape(-1, 3, 3)) for pose in poses]


def distances_in_motion(points: Sequence[F32_2D], mesh: Mesh, poses: Sequence[Pose]) -> Array:
    """From each pose's points to the mesh in that pose, as (poses, points)."""

    def measure(index: int) -> Array:
        return closest_points(build_bvh(posed_positions(mesh, poses[index]), mesh.faces), points[index]).distances

    return np.array(parallel_map(measure, range(len(poses))))


def describe_motion(error: MotionError, diagonal: float) -> dict[str, Any]:
    """For a report, with lengths in the units of `diagonal`."""
    lengths = {name: getattr(error, name) * diagonal for name in ("mean", "percentile_99", "max")}
    return lengths | {"clip": error.worst.clip, "seconds": error.worst.seconds, "morph": error.worst.morph}


def summarize(distances: Array, poses: Sequence[Pose]) -> MotionError:
    worst = poses[int(distances.max(axis=1).argmax())].moment
    mean, high = float(distances.mean(dtype=np.float64)), float(np.percentile(distances, 99))
    return MotionError(mean, high, float(distances.max()), worst)
