"""What another model shows at the points of a level, found as a baker finds it: along the normals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.formats.surface_shading import SurfaceShader
from polykiln.geometry.rays import RayScene
from polykiln.geometry.sampling import face_normals
from polykiln.inspection.doctor.level import Level

# Of the diagonal. Rays start a little behind the surface, so that they meet one that coincides with it.
_REACH, _RUN_UP = 0.04, 1e-4


@dataclass(frozen=True)
class Match:
    found: BOOL_1D
    faces: I32_1D
    barycentrics: F32_2D
    normals: F32_2D  # with any normal map; zero where nothing was found


class Reference:
    """A mesh with normals."""

    def __init__(self, mesh: Mesh, materials: Sequence[Material], shader: SurfaceShader | None = None) -> None:
        self.mesh, self.shader = mesh, shader or SurfaceShader(mesh, materials)

    @cached_property
    def rays(self) -> RayScene:
        return RayScene(self.mesh.positions, self.mesh.faces)

    def match(self, level: Level, faces: I32_1D, barycentrics: F32_2D) -> Match:
        """The nearer of the surfaces above and below each point that face its way."""
        points, normals = level.shader.positions(faces, barycentrics), level.shader.vertex_normals(faces, barycentrics)
        nearest = np.full(len(faces), _REACH, np.float32)
        found, at = np.zeros_like(faces), np.zeros_like(barycentrics)
        for directions in (normals, -normals):
            hits = self.rays.first_hits(points - np.float32(_RUN_UP) * directions, directions)
            facing = np.vecdot(face_normals(self.mesh.positions, self.mesh.faces[hits.faces]), normals)
            better = (hits.distances < nearest) & (facing > 0)
            nearest[better], found[better] = hits.distances[better], hits.faces[better]
            at[better] = hits.barycentrics[better]
        is_found = nearest < np.float32(_REACH)
        return Match(is_found, found, at, self.shader.normals(found, at) * is_found[:, None])
