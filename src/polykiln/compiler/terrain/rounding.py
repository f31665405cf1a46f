"""Drops the digits of a height that nobody sees, so that its tile is small."""

import math

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.terrain import Grid, Raster, Window

_MILLIMETRE_BITS = -10
# On a map of small things, so that rounding tilts no cell by more than a twentieth of a degree.
_BITS_BELOW_CELL = 10
_PROBES, _PROBE_SIDE = 4, 96


def height_step(grid: Grid, source: Raster) -> float:
    """About a millimetre, or 0 if the source has steps of its own, as one of integers does, and is kept exactly."""
    step = 2.0 ** min(_MILLIMETRE_BITS, math.floor(math.log2(min(grid.cell_size))) - _BITS_BELOW_CELL)
    rows, columns = (min(side, _PROBE_SIDE) for side in source.shape)
    tops = np.unique(np.linspace(0, source.shape[0] - rows, _PROBES).astype(int))
    lefts = np.unique(np.linspace(0, source.shape[1] - columns, _PROBES).astype(int))
    probed = np.unique([source.read(Window(top, left, rows, columns)) for top in tops for left in lefts])
    gaps = np.diff(probed[np.isfinite(probed)])
    return 0.0 if len(gaps) and gaps.min() > step else step


def rounded(heights: Raster, step: float) -> Raster:
    def read(window: Window) -> Array:
        return np.asarray(np.round(heights.read(window) / np.float32(step)) * np.float32(step))

    return Raster(heights.shape, read) if step else heights
