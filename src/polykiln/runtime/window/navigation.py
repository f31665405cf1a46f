"""How the mouse and the keys move a view. Drags are in heights of the picture."""

import math
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F64_1D
from polykiln.runtime.framing import direction_of
from polykiln.runtime.world import View

_ORBIT_DEG_PER_HEIGHT = 240.0
# Straight up has no level axis to turn about.
_STEEPEST_DEG = 89.5
_ZOOM_PER_NOTCH = 1.15
# A position of 64 bits cannot come nearer to its target than some share of their distance from the origin.
_NEAREST_SHARE, _NEAREST, _FARTHEST = 1e-11, 1e-9, 1e12


def orbited(view: View, across: float, down: float) -> View:
    offset = _swung(view, -across * _ORBIT_DEG_PER_HEIGHT, down * _ORBIT_DEG_PER_HEIGHT)
    return replace(view, position=view.target + offset)


def looked(view: View, across: float, down: float) -> View:
    """From where it stands."""
    rate = 2 * view.field_of_view_deg
    return replace(view, target=view.position - _swung(view, -across * rate, down * rate))


def panned(view: View, across: float, down: float) -> View:
    """What is as far away as the target follows the pointer."""
    height = 2 * math.tan(math.radians(view.field_of_view_deg) / 2)
    return flown(view, -across * height, down * height, 0.0)


def flown(view: View, right: float, up: float, forward: float) -> View:
    """In distances to the target, so that any size of scene is crossed at one pace."""
    step = view.world_from_view @ np.array([right, up, -forward]) * _distance(view)
    return replace(view, position=view.position + step, target=view.target + step)


def zoomed(view: View, notches: float) -> View:
    nearest = max(_NEAREST_SHARE * float(np.abs(view.target).max()), _NEAREST)
    distance = min(max(_distance(view) / _ZOOM_PER_NOTCH ** min(max(notches, -50), 50), nearest), _FARTHEST)
    return replace(view, position=view.target + view.world_from_view[:, 2] * distance)


def _distance(view: View) -> float:
    return float(np.linalg.norm(view.position - view.target))


def _swung(view: View, azimuth_deg: float, elevation_deg: float) -> F64_1D:
    x, y, z = view.position - view.target
    elevation = math.degrees(math.atan2(y, math.hypot(x, z))) + elevation_deg
    azimuth = math.degrees(math.atan2(x, z)) + azimuth_deg
    return direction_of(azimuth, min(max(elevation, -_STEEPEST_DEG), _STEEPEST_DEG)) * _distance(view)
