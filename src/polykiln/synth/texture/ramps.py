"""Ramps and blends, over a batch of points.

A ramp is averaged over the value's spread. So a sharp edge does not alias, and specks that are too fine to see
still tint the pixel by their share.
"""

import math

from polykiln.core.arrays import F32_1D, F64_1D, F64_2D
from polykiln.core.kernels import inline, kernel
from polykiln.synth.texture.code import ADD, FOLDED, LEAST_SPREAD, MAX, MIN, MULTIPLY, REPLACE, TRIANGLE

# The rows of the ink: three channels, the spread of the first, and scratch space.
INK_SPREAD, INK_ROWS = 3, 5


@kernel
def fill_ink(ramp: F32_1D, channels: int, shape: int, values: F64_1D, spreads: F64_1D, ink: F64_2D) -> None:
    """`ramp` is a step's floats."""
    count, strays, shares = len(values), ink[INK_SPREAD], ink[INK_SPREAD + 1]
    is_box, is_folded = shape != TRIANGLE, shape == FOLDED
    for channel in range(channels):
        _fill(ink[channel], ramp[channel], count)
    _fill(strays, 0.0, count)
    for first in range(channels, len(ramp), 2 + channels):
        start, slope, size = ramp[first], ramp[first + 1], abs(ramp[first + 2])
        for at in range(count):
            value, spread = values[at], spreads[at]
            low, high = _saturated(value - spread), _saturated(value + spread)
            along = ((0.5 * (high + low) if is_folded else value) - start) * slope
            reach = max((0.5 * (high - low) if is_folded else spread) * abs(slope), LEAST_SPREAD)
            shares[at] = _saturated(along) + _rounding(along, reach, is_box) - _rounding(along - 1.0, reach, is_box)
            strays[at] += 0.5 * size * (_saturated(along + reach) - _saturated(along - reach))
        for channel in range(channels):
            row, rise = ink[channel], ramp[first + 2 + channel]
            for at in range(count):
                row[at] += rise * shares[at]


@kernel
def lay_ink(blend: int, ink: F64_2D, opacities: F64_1D, targets: F64_2D) -> None:
    for channel in range(len(targets)):
        target, values = targets[channel], ink[channel]
        for at in range(len(opacities)):
            target[at] = _laid(blend, target[at], values[at], opacities[at])


@kernel
def lay_field(blend: int, ink: F64_2D, opacities: F64_1D, field: F64_1D, spreads: F64_1D) -> None:
    values, strays = ink[0], ink[INK_SPREAD]
    for at in range(len(opacities)):
        under, value, opacity = field[at], values[at], opacities[at]
        laid = _laid(blend, under, value, opacity)
        from_under = _laid(blend, under + spreads[at], value, opacity) - laid
        from_ink = _laid(blend, under, value + strays[at], opacity) - laid
        field[at], spreads[at] = _saturated(laid), math.sqrt(from_under * from_under + from_ink * from_ink)


@inline
def _fill(row: F64_1D, value: float, count: int) -> None:
    for at in range(count):
        row[at] = value


@inline
def _saturated(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@inline
def _rounding(along: float, reach: float, is_box: bool) -> float:
    """What averaging over a box, or else a triangle, adds to `max(along, 0)`."""
    near = max(1.0 - abs(along) / reach, 0.0)
    return reach * near * near * (0.25 if is_box else near * (1 / 6))


@inline
def _laid(blend: int, under: float, ink: float, opacity: float) -> float:
    blended = under + ink if blend == ADD else under * ink if blend == MULTIPLY else ink
    blended = min(under, ink) if blend == MIN else max(under, ink) if blend == MAX else blended
    kept = 0.0 if blend == REPLACE else under
    return kept + (blended - kept) * opacity
