"""How differently two levels of one asset are lit: the angle between their shaded normals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.formats.surface_shading import SurfaceShader
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.sampling import face_areas, sample_faces

_SAMPLES = 20_000


@dataclass(frozen=True)
class Angles:
    mean: float
    median: float
    percentile_95: float


class Lighting:
    def __init__(self, finest: Mesh, materials: Sequence[Material]) -> None:
        self._materials, self._shader = materials, SurfaceShader(finest, materials)
        self._bvh = build_bvh(finest.positions, finest.faces)

    def angles_to(self, level: Mesh) -> Angles:
        """In degrees, with normal maps, from points spread evenly over the level to the nearest of the finest."""
        _, points = sample_faces(level.positions, level.faces, face_areas(level.positions, level.faces), _SAMPLES)
        own, near = closest_points(build_bvh(level.positions, level.faces), points), closest_points(self._bvh, points)
        shown = SurfaceShader(level, self._materials).normals(own.faces, own.barycentrics)
        wanted = self._shader.normals(near.faces, near.barycentrics)
        angles = np.degrees(np.arccos(np.vecdot(shown, wanted).astype(np.float64).clip(-1, 1)))
        return Angles(float(angles.mean()), *np.percentile(angles, [50, 95]).tolist())
