"""Shadow cascades, fitted to what the camera can see of the scene."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.runtime.layouts import MOST_CASCADES
from polykiln.runtime.world import View

SHADOW_SIDE = 2048
# Each cascade reaches this many times as far as the one before, or more if that would take too many.
_DEPTH_RATIO = 3.0
# The first one ends no nearer than this share of the last.
_LEAST_DEPTH_SHARE = 1 / 1000
# Of the diagonal. Bounds come from a few vertices, which cut a tenth off a ball's radius, and leave out smoothing.
_MARGIN = 0.08
# The sine of its elevation, below which shadows on a floor are cut short.
_LOWEST_SUN = 0.02
_CORNERS = np.array(list(itertools.product((False, True), repeat=3)))
_IDENTITY = np.eye(3)


def box_corners(bounds: Array) -> Array:
    """Eight for each actor, with a margin that takes in all of it."""
    margins = _MARGIN * np.linalg.norm(bounds[:, 1] - bounds[:, 0], axis=1)[:, None, None]
    return np.asarray(np.where(_CORNERS, bounds[:, 1:] + margins, bounds[:, :1] - margins))


def shadow_corners(bounds: Array, toward_sun: F64_1D, floor: float | None) -> F64_2D:
    """Points round the casters' boxes, and round their shadows on a floor at that height. The rest of it takes none."""
    corners = box_corners(bounds).reshape(-1, 3)
    if floor is None:
        return corners
    heights = corners[:, 1:2] - floor
    ends = corners - heights * (toward_sun / max(toward_sun[1], _LOWEST_SUN))
    ends[:, 1] = floor
    return np.concatenate([corners, ends])


def fit_cascades(
    view: View, aspect: float, world_from_light: F64_2D, corners: F64_2D, ends: Sequence[float] | None = None
) -> list[tuple[object, ...]]:
    """The fields of each `CASCADE`, round these points, which are relative to the camera.

    The light's third axis points at the sun. Without `ends`, the cascades share all the depth of the points.
    """
    if not len(corners) or ends == []:
        return []
    forward = -view.world_from_view[:, 2]
    # In the light's axes, in the world's, and in depth. The rest is in plain numbers, which are quicker.
    measured = corners @ np.column_stack([world_from_light, _IDENTITY, forward])
    (*low, nearest), (*high, far) = measured.min(axis=0).tolist(), measured.max(axis=0).tolist()
    spans = [most - least for least, most in zip(low, high, strict=True)]
    if far <= 0 or not any(spans[:2]):
        return []
    near = max(nearest, far * _LEAST_DEPTH_SHARE)
    count = min(max(math.ceil(math.log(far / near, _DEPTH_RATIO)), 1), MOST_CASCADES)
    # A sphere round the whole scene, so that it keeps its size as the camera turns.
    whole = (low[0] + high[0]) / 2, (low[1] + high[1]) / 2, min(math.hypot(*spans[3:]), max(spans[:2])) / 2
    slope = math.tan(math.radians(view.field_of_view_deg) / 2) * math.hypot(1, aspect)
    ahead, camera = (np.array([forward, view.position]) @ world_from_light[:, :2]).tolist()
    axes = world_from_light.T.tolist()
    cascades: list[tuple[object, ...]] = []
    ends = ends or [*(near * (far / near) ** (number / count) for number in range(1, count)), far]
    for start, end in itertools.pairwise([max(nearest, 0), *ends]):
        middle = min((start + end) / 2 * (1 + slope**2), end)
        sliced = ahead[0] * middle, ahead[1] * middle, math.hypot(end - middle, end * slope)
        is_last = whole[2] <= sliced[2]
        *center, radius = whole if is_last else sliced
        # Its size moves in steps and its place by whole texels of the world, so that edges hold still.
        radius = 2 ** (math.ceil(4 * math.log2(radius * 1.01)) / 4)
        texel = 2 * radius / SHADOW_SIDE
        origin = [round((each + at) / texel) * texel - at for each, at in zip(center, camera, strict=True)]
        rows = zip(axes, (*origin, low[2]), (radius, radius, spans[2]), strict=True)
        matrix = [(x / scale, y / scale, z / scale, -shift / scale) for (x, y, z), shift, scale in rows]
        cascades.append(([*matrix, (0, 0, 0, 1)], far if is_last else end, texel))
        if is_last:
            break
    return cascades
