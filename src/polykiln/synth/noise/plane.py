"""Gradient noise where z is 0, which is all that the ground needs. `plane.wgsl` is its twin."""

import numpy as np

from polykiln.core.kernels import inline
from polykiln.synth.noise.gradient import across_square, slope_of
from polykiln.synth.noise.lattice import bits_at

# The standard deviation of its values. The tests measure it.
PLANE_SPREAD = 0.249
ENDLESS = 2.0**30


@inline
def plane_noise(key: np.uint32, x: float, y: float, period_x: float, period_y: float) -> float:
    """It repeats after so many whole cells. Neither coordinate is negative."""
    column, row = np.floor(x), np.floor(y)
    left, right = _pair(column, period_x)
    top, bottom = _pair(row, period_y)
    slopes = (
        slope_of(bits_at(key, left, top, 0.0)),
        slope_of(bits_at(key, right, top, 0.0)),
        slope_of(bits_at(key, left, bottom, 0.0)),
        slope_of(bits_at(key, right, bottom, 0.0)),
    )
    return across_square(slopes, x - column, y - row, 0.0)


@inline
def _pair(cell: float, period: float) -> tuple[float, float]:
    first = cell - period * np.floor(cell / period)
    return first, first + 1.0 if first + 1.0 < period else 0.0
