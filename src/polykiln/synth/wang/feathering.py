"""How much of a patch shows in each cell. It fades in over a few texels, or slowly along a grain such as wood's."""

import functools

import numpy as np
from scipy import ndimage

from polykiln.core.arrays import F32_2D, I32_1D
from polykiln.synth.wang.zones import Kind, tolls_of

_FEATHER_TEXELS = 3
# A source has a grain if its steps one way are more than so many times those the other way.
_LEAST_GRAIN = 1.8
_LONGEST_FADE = 1 / 24  # of a tile: the deviation of a Gaussian


def shares_within(path: I32_1D, kind: Kind, cells: int, cell: int, grain: float) -> tuple[F32_2D, float]:
    """A half on the loop. With them, by how much their slope is to be multiplied between texels.

    `grain` is the source's steps across over its steps down.
    """
    is_free = np.ones((cells, cells), bool)
    is_free.flat[path] = False
    regions = ndimage.label(is_free)[0]
    shares = np.where(is_free, regions != regions[0, 0], 0.5).astype(np.float32)
    for axis in (0, 1):
        shares = ndimage.correlate1d(shares, [0.25, 0.5, 0.25], axis)
    if (excess := max(grain, 1 / grain) - _LEAST_GRAIN) <= 0:
        return shares, max(2.5 * cell / _FEATHER_TEXELS, 1.2)
    fade = min(excess / 2, 1) * _LONGEST_FADE * cells
    inner, outer = _room(kind, cells)
    shares = ndimage.gaussian_filter1d(shares, fade, axis=int(grain < 1))
    return np.minimum(np.maximum(shares, 1 - inner / (1 + 2 * fade)), outer / (1 + 2 * fade)), 1.0


@functools.cache
def _room(kind: Kind, cells: int) -> tuple[F32_2D, F32_2D]:
    """How many cells each lies from where the patch must show wholly, and from where it must not show at all."""
    closed = ndimage.label(np.isinf(tolls_of(kind, cells)))[0]
    inner, outer = (ndimage.distance_transform_edt(closed != closed[at, at]) for at in (cells // 2, 0))
    return inner.astype(np.float32), outer.astype(np.float32)
