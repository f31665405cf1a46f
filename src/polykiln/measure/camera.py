"""Cameras, as sources of rays. Y is up."""

import math
from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.arrays import F32_2D, F64_1D, F64_2D, Array
from polykiln.geometry.bvh import bounds_of
from polykiln.geometry.sampling import unit_rows

_GOLDEN_ANGLE_DEG = 180.0 * (3.0 - math.sqrt(5.0))


@dataclass(frozen=True)
class Camera:
    target: F64_1D
    half_height: float  # of what is seen at the target's depth
    distance: float
    azimuth_deg: float = 0.0  # from +z towards +x
    elevation_deg: float = 0.0
    perspective: bool = False

    @property
    def world_from_view(self) -> F64_2D:
        """Its columns point right, up and towards the viewer."""
        azimuth, elevation = math.radians(self.azimuth_deg), math.radians(self.elevation_deg)
        right = np.array([math.cos(azimuth), 0.0, -math.sin(azimuth)])
        back = np.array([-right[2] * math.cos(elevation), math.sin(elevation), right[0] * math.cos(elevation)])
        return np.stack([right, np.cross(back, right), back], axis=1)

    def rays(self, across: Array, up: Array) -> tuple[F32_2D, F32_2D]:
        """Origins and unit directions through points of the picture, whose top edge is at `up` = 1."""
        right, top, back = self.world_from_view.T
        eye = self.target + back * self.distance
        if self.perspective:
            axes = np.stack([right * self.half_height, top * self.half_height, -back * self.distance], dtype=np.float32)
            directions = unit_rows(np.stack([across, up, np.ones_like(up)], axis=1, dtype=np.float32) @ axes)
            origins = np.tile(eye.astype(np.float32), (len(directions), 1))
        else:
            offsets = (np.stack([across, up], axis=1) * self.half_height) @ np.stack([right, top])
            origins, directions = eye + offsets, np.broadcast_to(-back, offsets.shape)
        return np.ascontiguousarray(origins, np.float32), np.ascontiguousarray(directions, np.float32)

    def project(self, points: Array) -> tuple[Array, Array]:
        """The `across` and `up` of the rays that pass through these points."""
        across, up, nearness = ((points - self.target) @ self.world_from_view).T / self.half_height
        if not self.perspective:
            return across, up
        scale = 1 / np.maximum(1 - nearness * self.half_height / self.distance, 1e-6)
        return across * scale, up * scale

    def closer(self, target: Array, zoom: float) -> "Camera":
        """A longer lens, aimed at `target` from the same side."""
        return replace(self, target=np.asarray(target, np.float64), half_height=self.half_height / zoom)


def all_round(count: int) -> list[tuple[float, float]]:
    """Azimuths and elevations, on a spiral that covers the sphere evenly."""
    return [(view * _GOLDEN_ANGLE_DEG, math.degrees(math.asin((2 * view + 1) / count - 1))) for view in range(count)]


def frame(
    positions: F32_2D,
    *,
    azimuth_deg: float = 25.0,
    elevation_deg: float = 15.0,
    field_of_view_deg: float | None = 25.0,
    aspect: float = 1.0,
    margin: float = 0.08,
) -> Camera:
    """A camera that just holds the points. Without a field of view it is orthographic."""
    axes = Camera(np.zeros(3), 1.0, 1.0, azimuth_deg, elevation_deg).world_from_view
    seen = positions @ axes.astype(np.float32)
    low, high = bounds_of(seen)
    center, diagonal = (low + high) / 2, float(np.linalg.norm(high - low))
    reach = np.maximum(np.abs(seen[:, 0] - center[0]) / aspect, np.abs(seen[:, 1] - center[1])) * (1 + margin)
    if field_of_view_deg is None:
        return Camera(axes @ center, float(reach.max()), diagonal, azimuth_deg, elevation_deg)
    slope = math.tan(math.radians(field_of_view_deg) / 2)
    distance = float((reach / slope + seen[:, 2] - center[2]).max())
    return Camera(axes @ center, distance * slope, distance, azimuth_deg, elevation_deg, perspective=True)
