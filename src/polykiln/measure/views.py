"""A source's shape as it is seen from all round, kept so that many stand-ins can be judged against it quickly."""

import math
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_2D, Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import Bvh, bounds_of, build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.rays import Hits, RayScene
from polykiln.geometry.sampling import face_normals
from polykiln.measure.camera import Camera, all_round
from polykiln.measure.distance import SurfaceDistance

# Many coarse views, since a few would favour whatever happens to face them.
_VIEWS, _RAYS_ACROSS = 64, 56
_DISTANCE_SAMPLES = 4000
# A ball that fills a unit diagonal changes this share of its silhouette for each unit that its surface moves.
_SHARE_PER_DISTANCE = 7.0


@dataclass(frozen=True)
class Likeness:
    hits: Hits
    silhouette_share: float  # of the rays that hit either model, those that hit only one
    back_face_share: float  # of the same rays, those that meet the stand-in from behind
    distance: SurfaceDistance  # from the visible points of each to the other

    @property
    def error(self) -> float:
        """Outline and depth in one figure, for models in the working frame."""
        return self.silhouette_share + _SHARE_PER_DISTANCE * self.distance.mean


class Views:
    def __init__(self, mesh: Mesh, rays: RayScene, bvh: Bvh) -> None:
        self.mesh, self.rays, self.bvh = mesh, rays, bvh
        low, high = bounds_of(mesh.positions)
        random, found = np.random.default_rng(0), []
        corners = np.where(np.indices((2, 2, 2)).reshape(3, -1).T, high, low)
        center, radius = (low + high) / 2, float(np.linalg.norm(high - low)) / 2
        for angles in all_round(_VIEWS):
            camera = Camera(center, radius, 2 * radius, *angles)
            cells = np.indices((_RAYS_ACROSS,) * 2).reshape(2, -1) + random.random((2, _RAYS_ACROSS**2))
            points = cells * (2 / _RAYS_ACROSS) - 1
            reach = np.abs((corners - center) @ camera.world_from_view[:, :2]).max(axis=0) / radius
            found.append(camera.rays(*points[:, (np.abs(points.T) < reach + 0.04).all(axis=1)]))
        self.origins, self.directions = (np.concatenate(each) for each in zip(*found, strict=True))
        self.hits = rays.first_hits(self.origins, self.directions)
        self.covered: BOOL_1D = self.hits.faces >= 0

    def points(self, hits: Hits, rays: Array) -> F32_2D:
        points: F32_2D = self.origins[rays] + self.directions[rays] * hits.distances[rays, None]
        return points

    def from_behind(self, mesh: Mesh, hits: Hits, rays: Array) -> BOOL_1D:
        normals = face_normals(mesh.positions, mesh.faces[hits.faces[rays]])
        behind: BOOL_1D = np.vecdot(normals, self.directions[rays]) > 0
        return behind

    def judge(self, mesh: Mesh) -> Likeness:
        hits = RayScene(mesh.positions, mesh.faces).first_hits(self.origins, self.directions)
        covered = hits.faces >= 0
        ours, theirs = _some(self.covered), _some(covered)
        outward = closest_points(build_bvh(mesh.positions, mesh.faces), self.points(self.hits, ours)).distances
        inward = closest_points(self.bvh, self.points(hits, theirs)).distances
        either = max(int((covered | self.covered).sum()), 1)
        backs = self.from_behind(mesh, hits, theirs).sum() / max(len(theirs), 1) * covered.sum()
        differing = int((covered != self.covered).sum())
        return Likeness(hits, differing / either, float(backs / either), summarize(np.r_[outward, inward]))


def summarize(distances: Array) -> SurfaceDistance:
    values = distances.astype(np.float64) if len(distances) else np.zeros(1)
    mean, rms = float(values.mean()), math.sqrt(np.mean(values**2))
    return SurfaceDistance(mean, rms, float(np.percentile(values, 99)), float(values.max()))


def _some(chosen: BOOL_1D) -> Array:
    rays = np.flatnonzero(chosen)
    return rays[:: max(math.ceil(len(rays) / _DISTANCE_SAMPLES), 1)]
