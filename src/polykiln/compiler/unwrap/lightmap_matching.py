"""Where a lower level's lightmap UVs lead on LOD0: measured, mended, or found anew."""

from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.arrays import F32_3D, Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import SurfacePoints, closest_points
from polykiln.geometry.grouping import first_equal_rows
from polykiln.geometry.parts import PartLocator
from polykiln.geometry.sampling import face_areas, face_normals
from polykiln.geometry.texture_sampling import corner_shares
from polykiln.geometry.union_find import lowest_connected

# The middles of a face's 16 equal parts, as shares of its corners.
_POINTS = np.array(
    [
        (i + k, j + k, 4 - i - j - 2 * k)
        for k in (1 / 3, 2 / 3)
        for i in range(4)
        for j in range(4)
        if i + j + 2 * k < 4
    ],
    np.float32,
) / np.float32(4)
# Those, and points along the edges, which leave a chart first.
_EDGE_POINTS = np.array(
    [np.roll((along, 1 - along, 0), turn) for turn in range(3) for along in np.arange(1, 8) / 8], np.float32
)
_SHRINKINGS = (0.9, 0.75, 0.55, 0.3, 0.05)
# A face of LOD0 that looks away is the other side of a thin wall, and has other light.
_VOTE_OF_A_BACK = 0.05


@dataclass(frozen=True)
class Drift:
    """From points of a level to those of LOD0 with the same lightmap UVs, in the meshes' own units."""

    mean: float
    percentile_99: float


class LightmapMatcher:
    """UVs are per corner, as (faces, 3, 2)."""

    def __init__(self, finest: Mesh, uvs: F32_3D) -> None:
        self._finest, self._uvs = finest, uvs
        rows = first_equal_rows(uvs.reshape(-1, 2)).reshape(-1, 3)
        self._charts = lowest_connected(rows, rows.size)[rows[:, 0]]
        self._flat = build_bvh(_in_space(uvs), rows)
        self._bvh = build_bvh(finest.positions, finest.faces)
        self._locator = PartLocator(replace(finest, part_ids=self._charts), self._bvh)

    def projected(self, level: Mesh) -> F32_3D:
        """Each face goes to the chart that most of it lies over, and its corners to their nearest points in that."""
        corners, finest = level.positions[level.faces], self._finest
        found = closest_points(self._bvh, (_POINTS @ corners).reshape(-1, 3)).faces.reshape(len(corners), -1)
        normals = face_normals(finest.positions, finest.faces)[found]
        votes = np.vecdot(normals, face_normals(level.positions, level.faces)[:, None]).clip(_VOTE_OF_A_BACK)
        charts = self._charts[found]
        totals = np.stack([(votes * (charts == each[:, None])).sum(axis=1) for each in charts.T], axis=1)
        chosen = charts[np.arange(len(charts)), totals.argmax(axis=1)]
        return self._uvs_nearest(corners.reshape(-1, 3), np.repeat(chosen, 3)).reshape(-1, 3, 2)

    def mended(self, level: Mesh, uvs: F32_3D) -> F32_3D:
        """A face that cuts across a bay of its chart, and over another chart, shrinks as far as that makes it truer."""
        shares = np.vstack([_POINTS, _EDGE_POINTS])
        own = self._charts[self._looked_up(uvs[:, 0]).faces]
        reached = self._charts[self._looked_up(shares @ uvs).faces].reshape(len(uvs), -1)
        astray = np.flatnonzero((reached != own[:, None]).any(axis=1))
        if len(astray) == 0:
            return uvs
        corners = level.positions[level.faces[astray]]
        anchors = self._uvs_nearest(corners.mean(axis=1), own[astray])[:, None]
        trials = np.stack([uvs[astray], *(anchors + share * (uvs[astray] - anchors) for share in _SHRINKINGS)])
        errors = [(self._drifts(corners, trial, shares) ** 2).sum(axis=1) for trial in trials]
        uvs = uvs.copy()
        uvs[astray] = trials[np.argmin(errors, axis=0), np.arange(len(astray))]
        return uvs

    def drift(self, level: Mesh, uvs: F32_3D) -> Drift:
        drifts = self._drifts(level.positions[level.faces], uvs, _POINTS).ravel()
        weights = np.repeat(face_areas(level.positions, level.faces).astype(np.float64) + 1e-30, len(_POINTS))
        high = np.percentile(drifts, 99, weights=weights, method="inverted_cdf")
        return Drift(float(np.average(drifts, weights=weights)), float(high))

    def _drifts(self, corners: Array, uvs: Array, shares: Array) -> Array:
        found, finest = self._looked_up(shares @ uvs), self._finest
        reached = _blended(found, finest.positions[finest.faces[found.faces]])
        return np.asarray(np.linalg.norm(reached.reshape(len(uvs), -1, 3) - shares @ corners, axis=2))

    def _looked_up(self, uvs: Array) -> SurfacePoints:
        """A gutter is filled from the nearest chart."""
        return closest_points(self._flat, _in_space(uvs))

    def _uvs_nearest(self, points: Array, charts: Array) -> Array:
        found = self._locator.closest(points, charts)
        return _blended(found, self._uvs[found.faces])


def _blended(points: SurfacePoints, corners: Array) -> Array:
    return np.asarray(np.einsum("nk,nkc->nc", corner_shares(points.barycentrics), corners), np.float32)


def _in_space(uvs: Array) -> Array:
    return np.pad(uvs.reshape(-1, 2), ((0, 0), (0, 1)))
