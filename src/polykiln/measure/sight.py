"""What rays see of a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D, Array
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.formats.surface_shading import SurfaceShader
from polykiln.geometry.bvh import bounds_of
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.occluders import face_stops, first_solid_hits, occluders
from polykiln.geometry.rays import RayScene
from polykiln.geometry.sampling import face_normals

# A ray passes through this many see-through faces at most.
_MOST_LAYERS = 12


@dataclass(frozen=True)
class Sight:
    """One row for each ray that hit. Normals are turned towards the ray, as a double-sided material is shaded."""

    rays: Array
    faces: I32_1D
    barycentrics: F32_2D
    colors: F32_2D  # linear RGB
    normals: F32_2D
    face_normals: F32_2D
    from_behind: BOOL_1D


class Subject:
    """A mesh and its materials, ready for rays from any thread. A mesh without normals gets automatic ones."""

    def __init__(self, mesh: Mesh, materials: Sequence[Material]) -> None:
        self.mesh = mesh if mesh.normals else replace(mesh, normals=shading_normals(mesh))
        self.shader = SurfaceShader(self.mesh, materials)
        self.scene = RayScene(mesh.positions, mesh.faces)
        self.low, self.high = bounds_of(mesh.positions)
        self.diagonal = float(np.linalg.norm(self.high - self.low))
        self._is_opaque = all(material.alpha_mode == "opaque" for material in materials)
        sides = [Material(double_sided=material.double_sided) for material in materials]
        self._drawn = occluders(self.scene, face_stops(mesh.material_ids, sides))

    def look(self, origins: F32_2D, directions: F32_2D, *, culling: bool = False) -> Sight:
        """A face stops a ray where its alpha is a half or more. With `culling`, a single-sided one's back does not."""
        scene = self._drawn if culling else self.scene
        layers = 0 if self._is_opaque else _MOST_LAYERS
        hits = first_solid_hits(scene, origins, directions, self._is_clear, step=1e-5 * self.diagonal, layers=layers)
        rays = np.flatnonzero(hits.faces >= 0)
        faces, barycentrics = hits.faces[rays], hits.barycentrics.take(rays, axis=0)
        flat = face_normals(self.mesh.positions, self.mesh.faces.take(faces, axis=0))
        from_behind = np.einsum("ij,ij->i", flat, directions.take(rays, axis=0)) > 0
        side = np.where(from_behind, np.float32(-1), np.float32(1))[:, None]
        colors = self.shader.base_color(faces, barycentrics)[:, :3]
        normals = self.shader.normals(faces, barycentrics) * side
        return Sight(rays, faces, barycentrics, colors, normals, flat * side, from_behind)

    def culled(self, sight: Sight) -> BOOL_1D:
        """The hits that an engine would not draw."""
        single_sided = [material.double_sided is False for material in self.shader.materials]
        return sight.from_behind & self.material_flags(sight.faces, single_sided)

    def material_flags(self, faces: I32_1D, flags: Sequence[bool]) -> BOOL_1D:
        """Each face's flag, given one for each of the shader's materials."""
        chosen: BOOL_1D = np.array(flags, np.bool_)[self.mesh.material_ids[faces]]
        return chosen

    def _is_clear(self, faces: I32_1D, barycentrics: F32_2D) -> BOOL_1D:
        return self.shader.base_color(faces, barycentrics)[:, 3] < 0.5
