"""Sums of octaves, each twice as fine and half as strong as the last, scaled to lie from -1 to 1."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import Vector, scale
from polykiln.synth.noise.gradient import GREATEST_VALUE, STEEPEST, fill_gradient_noise, gradient_noise
from polykiln.synth.noise.lattice import Batch, noise_key
from polykiln.synth.noise.worley import fill_worley_squares, worley_squares

# Gradient noise; the distance to Worley's nearest site; and 1 on the borders between his sites' cells.
GRADIENT, CELLS, BORDERS = range(3)
# The rows of a table for `fill_fractal`: three coordinates, the noise there, and scratch space.
NOISE_ROW, TABLE_ROWS = 3, 6
# Borders fade out where the second site is this much farther than the first.
_BORDER_WIDTH = 0.25


class Fractal(NamedTuple):
    basis: int
    octaves: int
    seed: int


@inline
def fill_fractal(fractal: Fractal, table: Array, count: int) -> None:
    """For the first `count` columns, in cells of the first octave. It is far quicker if they lie close together."""
    xs, ys, zs, sums, firsts, seconds = table[0], table[1], table[2], table[NOISE_ROW], table[4], table[5]
    low, high = (np.inf, np.inf, np.inf), (-np.inf, -np.inf, -np.inf)
    for at in range(count):
        sums[at] = 0.0
        low = min(low[0], xs[at]), min(low[1], ys[at]), min(low[2], zs[at])
        high = max(high[0], xs[at]), max(high[1], ys[at]), max(high[2], zs[at])
    for octave in range(fractal.octaves if count else 0):
        times, weight, key = _octave(fractal, octave)
        batch = Batch(xs, ys, zs, count, low, high, times)
        if fractal.basis == GRADIENT:
            fill_gradient_noise(key, batch, firsts)
            for at in range(count):
                sums[at] += weight / GREATEST_VALUE * firsts[at]
        else:
            fill_worley_squares(key, batch, fractal.basis == BORDERS, firsts, seconds)
            for at in range(count):
                first = math.sqrt(firsts[at])
                margin = math.sqrt(seconds[at]) - first if fractal.basis == BORDERS else 0.0
                sums[at] += weight * _cellular(fractal.basis, first, margin)


@inline
def fractal_range(fractal: Fractal, center: Vector, radius: float) -> tuple[float, float]:
    """Bounds on the noise within a ball."""
    low = high = 0.0
    for octave in range(fractal.octaves):
        times, weight, key = _octave(fractal, octave)
        point, reach = scale(center, times), radius * times
        if reach > 0.4:
            least, most = -1.0, 1.0
        elif fractal.basis == GRADIENT:
            value = gradient_noise(key, point)
            least, most = (value - STEEPEST * reach) / GREATEST_VALUE, (value + STEEPEST * reach) / GREATEST_VALUE
        else:
            squares = worley_squares(key, point)
            first, second = math.sqrt(squares[0]), math.sqrt(squares[1])
            least = _cellular(fractal.basis, first - reach, second - first + 2.0 * reach)
            most = _cellular(fractal.basis, first + reach, second - first - 2.0 * reach)
        low, high = low + weight * max(least, -1.0), high + weight * min(most, 1.0)
    return low, high


@inline
def fractal_slope(fractal: Fractal) -> float:
    """A bound on its gradient. Every octave is as steep as the first."""
    basis = fractal.basis
    slope = STEEPEST / GREATEST_VALUE if basis == GRADIENT else 2.0 if basis == CELLS else 4.0 / _BORDER_WIDTH
    return slope * fractal.octaves * _octave(fractal, 0)[1]


@inline
def _octave(fractal: Fractal, octave: int) -> tuple[float, float, np.uint32]:
    """Its frequency, its weight and its key."""
    times, total = float(1 << octave), 2.0 - 2.0 / (1 << fractal.octaves)
    return times, 1.0 / (times * total), noise_key(fractal.seed, octave)


@inline
def _cellular(basis: int, nearest: float, margin: float) -> float:
    return 2.0 * nearest - 1.0 if basis == CELLS else 1.0 - 2.0 * min(margin / _BORDER_WIDTH, 1.0)
