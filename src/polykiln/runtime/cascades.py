"""Shadow cascades, fitted to what the camera can see of the scene."""

import itertools
import math

import numpy as np

from polykiln.core.arrays import F64_1D, Array
from polykiln.runtime.layouts import CASCADE, MOST_CASCADES
from polykiln.runtime.world import View, axes_toward

SHADOW_SIDE = 2048
# Each cascade reaches this many times as far as the one before, or more if that would take too many.
_DEPTH_RATIO = 3.0
# The first one ends no nearer than this share of the last.
_LEAST_DEPTH_SHARE = 1 / 1000
# Of the diagonal. Bounds come from a few vertices, which cut a tenth off a ball's radius, and leave out smoothing.
_MARGIN = 0.08
_CORNERS = np.array(list(itertools.product((False, True), repeat=3)))


def box_corners(bounds: Array) -> Array:
    """Eight for each actor, with a margin that takes in all of it."""
    margins = _MARGIN * np.linalg.norm(bounds[:, 1] - bounds[:, 0], axis=1)[:, None, None]
    return np.asarray(np.where(_CORNERS, bounds[:, 1:] + margins, bounds[:, :1] - margins))


def fit_cascades(view: View, aspect: float, toward_sun: F64_1D, bounds: Array) -> Array:
    """`bounds` holds each actor's box, relative to the camera."""
    corners = box_corners(bounds).reshape(-1, 3)
    forward, world_from_light = -view.world_from_view[:, 2], axes_toward(toward_sun)
    depths, in_light = corners @ forward, corners @ world_from_light
    if depths.max() <= 0 or not np.ptp(in_light[:, :2], axis=0).any():
        return CASCADE.zeros(0)
    far = depths.max()
    near = max(depths.min(), far * _LEAST_DEPTH_SHARE)
    count = min(max(math.ceil(math.log(far / near, _DEPTH_RATIO)), 1), MOST_CASCADES)
    low, high = in_light.min(axis=0), in_light.max(axis=0)
    # A sphere round the whole scene, so that it keeps its size as the camera turns.
    whole = (low + high)[:2] / 2, float(np.linalg.norm(np.ptp(corners, axis=0))) / 2
    whole = whole[0], min(whole[1], float((high - low)[:2].max()) / 2)
    slope = math.tan(math.radians(view.field_of_view_deg) / 2) * math.hypot(1, aspect)
    cascades = []
    for start, end in itertools.pairwise([max(depths.min(), 0), *np.geomspace(near, far, count + 1)[1:]]):
        middle = min((start + end) / 2 * (1 + slope**2), end)
        sliced = (forward * middle @ world_from_light)[:2], math.hypot(end - middle, end * slope)
        is_last = whole[1] <= sliced[1]
        center, radius = whole if is_last else sliced
        cascades.append(_cascade(view, world_from_light, center, radius, (low[2], high[2]), far if is_last else end))
        if is_last:
            break
    return np.concatenate(cascades, dtype=CASCADE.dtype)


def _cascade(
    view: View, world_from_light: Array, center: Array, radius: float, depths: tuple[float, float], far: float
) -> Array:
    # Its size moves in steps and its place by whole texels of the world, so that edges hold still as the camera moves.
    radius = 2 ** (math.ceil(4 * math.log2(radius * 1.01)) / 4)
    texel, camera = 2 * radius / SHADOW_SIDE, (view.position @ world_from_light)[:2]
    center = np.rint((center + camera) / texel) * texel - camera
    scales = np.array([radius, radius, depths[1] - depths[0]])
    clip_from_world = np.eye(4)
    clip_from_world[:3] = np.column_stack([world_from_light.T, -np.r_[center, depths[0]]]) / scales[:, None]
    return CASCADE.one(clip_from_world=clip_from_world, far=far, texel=texel)
