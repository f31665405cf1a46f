"""Which faces darken a point: not glass, sparse cut-outs, an outline hull, or a part that moves away from it."""

import threading

import numpy as np

from polykiln.core.arrays import BOOL_1D, I32_1D, Array
from polykiln.formats.surface_shading import SurfaceShader
from polykiln.geometry.rays import MISS, RayScene
from polykiln.geometry.sampling import face_areas, face_normals, open_sides, sample_faces

_COVERAGE_POINTS = np.array([[1 / 3, 1 / 3], [1 / 6, 1 / 6], [2 / 3, 1 / 6], [1 / 6, 2 / 3]], np.float32)
_HULL_SAMPLES = 256
# In diagonals. An outline is thinner than this, and the walls of a room are farther from what is in it.
_THICKEST_OUTLINE = 0.05
_LIFT = 1e-5


class Surroundings:
    """What the rays from a point of the source can meet."""

    def __init__(self, shader: SurfaceShader, rays: RayScene, movers: I32_1D | None) -> None:
        self._mesh, self._shadowless = shader.mesh, _shadowless_faces(shader, rays)
        self._movers = None if movers is None or np.ptp(movers) == 0 else movers[shader.mesh.part_ids]
        self._scenes: dict[tuple[int, bool], RayScene] = {}
        self._building = threading.Lock()

    def of(self, faces: I32_1D, *, for_shadows: bool) -> list[tuple[Array, RayScene]]:
        """Which of these faces see which scene. Empty where all see the whole source."""
        for_shadows &= self._shadowless is not None
        if self._movers is None and not for_shadows:
            return []
        movers = np.zeros(len(faces), np.int32) if self._movers is None else self._movers[faces]
        return [(np.flatnonzero(movers == each), self._scene(each, for_shadows)) for each in np.unique(movers).tolist()]

    def _scene(self, mover: int, for_shadows: bool) -> RayScene:
        with self._building:
            if (mover, for_shadows) not in self._scenes:
                met = np.ones(len(self._mesh.faces), np.bool_) if self._movers is None else self._movers == mover
                if for_shadows and self._shadowless is not None:
                    met &= ~self._shadowless
                self._scenes[mover, for_shadows] = RayScene(self._mesh.positions, self._mesh.faces[met])
            return self._scenes[mover, for_shadows]


def _shadowless_faces(shader: SurfaceShader, rays: RayScene) -> BOOL_1D | None:
    """None if there are none."""
    mesh, materials = shader.mesh, shader.materials[:-1]
    is_clear = np.array([material.alpha_mode != "opaque" for material in shader.materials])
    may_be_hulls = [index for index, each in enumerate(materials) if each.double_sided is False and len(materials) > 1]
    if not is_clear.any() and not may_be_hulls:
        return None
    shadowless = np.zeros(len(mesh.faces), np.bool_)
    clear = np.flatnonzero(is_clear[mesh.material_ids]).astype(np.int32)
    alphas = [shader.base_color(clear, np.tile(point, (len(clear), 1)))[:, 3] for point in _COVERAGE_POINTS]
    shadowless[clear] = np.mean(alphas, axis=0) < 0.5
    if may_be_hulls:
        order = np.argsort(mesh.material_ids, kind="stable").astype(np.int32)
        starts = np.searchsorted(mesh.material_ids[order], np.arange(len(materials) + 1))
        for faces in (order[starts[index] : starts[index + 1]] for index in may_be_hulls):
            if len(faces) and _is_outline_hull(shader, rays, faces):
                shadowless[faces] = True
    return shadowless if shadowless.any() else None


def _is_outline_hull(shader: SurfaceShader, rays: RayScene, faces: I32_1D) -> bool:
    """These faces of one material turn their backs to the sky, and their fronts to another material close by."""
    mesh, own = shader.mesh, shader.mesh.faces[faces]
    chosen, points = sample_faces(mesh.positions, own, face_areas(mesh.positions, own), _HULL_SAMPLES)
    normals = face_normals(mesh.positions, own[chosen])
    fronts, backs = open_sides(rays, points, normals)
    ahead = rays.first_hits(points + _LIFT * normals, normals, _THICKEST_OUTLINE).faces
    is_lined = (ahead != MISS) & (mesh.material_ids[ahead] != mesh.material_ids[faces[0]])
    return bool(backs.sum() > 2 * fronts.sum() and is_lined.mean() > 0.5)
