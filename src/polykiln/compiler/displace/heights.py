"""How far along its direction the source lies from a point of the base."""

import numpy as np

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.bake.cage import ANY_PART, parts_shown
from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.closest import SurfacePoints
from polykiln.geometry.rays import MISS
from polykiln.geometry.sampling import face_normals
from polykiln.geometry.texture_sampling import interpolate

_MOST_LAYERS = 4
# Comfortably more than float32's error in the working frame.
_STEP_PAST = 1e-6
# A ray that goes this many times as far as the source's nearest point has slipped past its own surface.
_MOST_DETOUR = 6.0
# Up to this share of its face's size, a hit is the face's own, and not worth a search for the nearest point.
_PLAINLY_OWN = 0.05
_FARTHEST = 0.05


class Sounder:
    """Takes the nearest hit, in front or behind, that faces outward and is of the same part."""

    def __init__(self, source: BakeSource, base: Mesh, directions: F32_2D, known_reach: float = 0.0) -> None:
        """A source that was made by moving the base, by up to `known_reach`, is trusted wherever a ray finds it."""
        self.source, self.base, self.directions = source, base, directions
        self._known_reach, self._farthest = known_reach, max(known_reach, _FARTHEST)
        self.parts = parts_shown(source, base)
        corners = base.positions[base.faces]
        self.sizes = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).mean(axis=1)

    def lines(self, faces: I32_1D, barycentrics: F32_2D) -> tuple[F32_2D, F32_2D]:
        """The points of the base, and their directions."""
        origins, directions = (
            interpolate(values, self.base.faces, faces, barycentrics)
            for values in (self.base.positions, self.directions)
        )
        return origins, directions

    def heights(self, faces: I32_1D, barycentrics: F32_2D) -> F32_1D:
        """Where no ray finds the source, the height of its nearest point."""
        origins, directions = self.lines(faces, barycentrics)
        heights = self._nearest_hits(origins, directions, faces)
        if self._known_reach and len(beside := np.flatnonzero(np.isinf(heights))):
            # Just past a border, a ray runs up beside the source. One from the middle of its face does not.
            middles = np.full((len(beside), 2), 1 / 3, np.float32)
            heights[beside] = self._nearest_hits(*self.lines(faces[beside], middles), faces[beside])
        plain = _PLAINLY_OWN * self.sizes[faces]
        doubted = np.flatnonzero(np.abs(heights) > np.maximum(plain, self._known_reach))
        nearest, points = self.nearest(origins[doubted], faces[doubted])
        is_lost = np.abs(heights[doubted]) > _MOST_DETOUR * nearest.distances + plain[doubted]
        lost = doubted[is_lost]
        heights[lost] = np.vecdot(points[is_lost] - origins[lost], directions[lost])
        return heights

    def nearest(self, points: Array, faces: Array) -> tuple[SurfacePoints, F32_2D]:
        """On the source's part that each of these faces of the base stands for."""
        found, mesh = self.source.locator.closest(points, self.parts[faces]), self.source.mesh
        return found, interpolate(mesh.positions, mesh.faces, found.faces, found.barycentrics)

    def _nearest_hits(self, origins: F32_2D, directions: F32_2D, faces: I32_1D) -> F32_1D:
        parts = self.parts[faces]
        above = self._reach(origins, directions, parts, np.full(len(faces), self._farthest, np.float32), 1)
        below = self._reach(origins, directions, parts, np.minimum(above, self._farthest), -1)
        return np.where(below < above, -below, above)

    def _reach(self, origins: F32_2D, directions: F32_2D, parts: I32_1D, limits: F32_1D, sign: int) -> F32_1D:
        """Infinite where nothing will do."""
        mesh, found = self.source.mesh, np.full(len(origins), np.inf, np.float32)
        # From just behind, or a source that lies in the base itself would be missed both ways.
        rays, gone = np.arange(len(origins)), np.full(len(origins), -_STEP_PAST, np.float32)
        for _ in range(_MOST_LAYERS):
            ahead = sign * directions[rays]
            hits = self.source.rays.first_hits(origins[rays] + gone[:, None] * ahead, ahead, limits[rays] - gone)
            is_hit = hits.faces != MISS
            rays, faces, gone = rays[is_hit], hits.faces[is_hit], (gone + hits.distances)[is_hit]
            is_own = np.vecdot(face_normals(mesh.positions, mesh.faces[faces]), directions[rays]) > 0
            is_own &= (parts[rays] == ANY_PART) | (parts[rays] == mesh.part_ids[faces])
            found[rays[is_own]] = gone[is_own]
            rays, gone = rays[~is_own], gone[~is_own] + np.float32(_STEP_PAST)
            if not len(rays):
                break
        return found
