"""Whether a reduced surface stays within a distance of another, measured both ways, and where it does not."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from polykiln.compiler.simplify.samples import sample_surface
from polykiln.core.arrays import F32_2D
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.sampling import sample_faces
from polykiln.geometry.texture_sampling import corner_shares
from polykiln.measure import distance

# The worst point may lie between those that are measured.
MARGIN = 0.97
_SAMPLES = 200_000
# Of the bound. A place that is this far off may well fail next time.
_SORE = 0.8
# A face with a point this far off is sampled again, this many times.
_SUSPECT, _SECOND_LOOK = 0.7, 400
# With more of the surface than this beyond the bound, it lacks triangles everywhere, and not in a few places.
_HOPELESS_SHARE = 0.004


@dataclass(frozen=True)
class Nearness:
    vertices: F32_2D
    points: F32_2D  # spread by area
    reported: F32_2D  # the fewer points from which the report measures
    bvh: Bvh
    worst_in_motion: Callable[[Mesh], float] | None = None

    @classmethod
    def to(cls, mesh: Mesh, bvh: Bvh | None = None) -> "Nearness":
        points = sample_surface(mesh, per_face=0, by_area=_SAMPLES).points
        return cls(
            mesh.positions,
            points,
            distance.sample_surface(mesh.positions, mesh.faces),
            bvh or build_bvh(mesh.positions, mesh.faces),
        )

    def holds(self, result: Mesh, max_error: float) -> bool:
        bvh, bound = build_bvh(result.positions, result.faces), MARGIN * max_error
        return not (
            len(_beyond(bvh, self.vertices[::64], bound))  # most failures show here, cheaply
            or len(_beyond(self.bvh, result.positions, bound))
            or len(_beyond(self.bvh, self._suspects_on(result, max_error), bound))
            or len(_beyond(bvh, self.points, bound))
            or len(_beyond(bvh, self.vertices, bound))
            or self._reported_distance(result) > max_error
            or (self.worst_in_motion and self.worst_in_motion(result) > bound)
        )

    def sore_spots(self, result: Mesh, max_error: float) -> F32_2D | None:
        """Points of this surface where `result` strays at rest. None unless more care there might mend it."""
        if self.is_hopeless(result, max_error):
            return None
        bvh, sore = build_bvh(result.positions, result.faces), _SORE * max_error
        suspects = np.vstack([result.positions, self._suspects_on(result, max_error)])
        found = closest_points(self.bvh, _beyond(self.bvh, suspects, sore))
        corners = self.bvh.positions[self.bvh.faces[found.faces]]
        below = np.einsum("nk,nkc->nc", corner_shares(found.barycentrics), corners)
        spots = np.vstack([_beyond(bvh, self.vertices, sore), _beyond(bvh, self.points, sore), below], dtype=np.float32)
        return spots if len(spots) else None

    def is_hopeless(self, result: Mesh, max_error: float) -> bool:
        strays = _beyond(build_bvh(result.positions, result.faces), self.reported, max_error)
        return len(strays) > _HOPELESS_SHARE * len(self.reported)

    def _suspects_on(self, result: Mesh, max_error: float) -> F32_2D:
        """A face that bridges a hollow is farthest at one point, so those that come near the bound get many more."""
        samples, reach = sample_surface(result, per_face=2, by_area=_SAMPLES // 2), _SUSPECT * max_error
        is_far = closest_points(self.bvh, samples.points, reach, near_enough=reach).faces < 0
        faces = result.faces[np.unique(samples.faces[is_far])]
        if len(faces) == 0:
            return result.positions[:1]
        count = min(_SECOND_LOOK * len(faces), _SAMPLES // 2)
        more = sample_faces(result.positions, faces, np.ones(len(faces), np.float32), count)[1]
        return np.vstack([samples.points[is_far], more])

    def _reported_distance(self, result: Mesh) -> float:
        return distance.surface_distance(
            self.vertices, self.bvh.faces, self.bvh, result, source_samples=self.reported
        ).max


def _beyond(bvh: Bvh, points: F32_2D, bound: float) -> F32_2D:
    return points[closest_points(bvh, points, bound, near_enough=bound).faces < 0]
