"""A view that holds some points."""

import math

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.runtime.world import View, axes_toward

_MARGIN = 0.06


def view_of(
    points: F64_2D,
    aspect: float,
    azimuth_deg: float = 25.0,
    elevation_deg: float = 15.0,
    field_of_view_deg: float = 30.0,
) -> View:
    """The azimuth runs from +Z towards +X."""
    azimuth, elevation = math.radians(azimuth_deg), math.radians(elevation_deg)
    level = math.cos(elevation)
    axes = axes_toward(np.array([level * math.sin(azimuth), math.sin(elevation), level * math.cos(azimuth)]))
    seen = (points - points[0]) @ axes
    center = (seen.min(axis=0) + seen.max(axis=0)) / 2
    across, up, nearness = (seen - center).T
    slope = math.tan(math.radians(field_of_view_deg) / 2) / (1 + _MARGIN)
    distance = float((np.maximum(np.abs(across) / aspect, np.abs(up)) / slope + nearness).max()) or 1.0
    target = points[0] + axes @ center
    return View(target + axes[:, 2] * distance, target, field_of_view_deg)
