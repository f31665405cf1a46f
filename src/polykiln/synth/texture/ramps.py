"""Ramps and blends, over a batch of points.

A ramp is averaged over the value's spread. So a sharp edge does not alias, and specks that are too fine to see
still tint the pixel by their share.
"""

import math

from polykiln.core.arrays import Array
from polykiln.core.kernels import inline
from polykiln.synth.texture.code import ADD, LEAST_SPREAD, MAX, MIN, MULTIPLY, REPLACE

# The row of the ink after its three channels.
INK_SPREAD = 3


@inline
def fill_ink(ramp: Array, channels: int, is_even: bool, values: Array, spreads: Array, ink: Array) -> None:
    """`ramp` is a step's floats. The last row of `ink` is scratch space."""
    count, strays, shares = len(values), ink[INK_SPREAD], ink[INK_SPREAD + 1]
    for channel in range(channels):
        fill(ink[channel], ramp[channel], count)
    fill(strays, 0.0, count)
    for first in range(channels, len(ramp), 2 + channels):
        start, slope, size = ramp[first], ramp[first + 1], abs(ramp[first + 2])
        for at in range(count):
            value, spread = values[at], spreads[at]
            low, high = saturated(value - spread), saturated(value + spread)
            along = ((0.5 * (high + low) if is_even else value) - start) * slope
            reach = max((0.5 * (high - low) if is_even else spread) * abs(slope), LEAST_SPREAD)
            shares[at] = saturated(along) + _rounding(along, reach, is_even) - _rounding(along - 1.0, reach, is_even)
            strays[at] += 0.5 * size * (saturated(along + reach) - saturated(along - reach))
        for channel in range(channels):
            row, rise = ink[channel], ramp[first + 2 + channel]
            for at in range(count):
                row[at] += rise * shares[at]


@inline
def lay_ink(blend: int, ink: Array, opacities: Array, target: Array) -> None:
    for at in range(len(opacities)):
        target[at] = _laid(blend, target[at], ink[at], opacities[at])


@inline
def lay_field(blend: int, ink: Array, opacities: Array, field: Array, spreads: Array) -> None:
    values, strays = ink[0], ink[INK_SPREAD]
    for at in range(len(opacities)):
        under, value, opacity = field[at], values[at], opacities[at]
        laid = _laid(blend, under, value, opacity)
        from_under = _laid(blend, under + spreads[at], value, opacity) - laid
        from_ink = _laid(blend, under, value + strays[at], opacity) - laid
        field[at], spreads[at] = saturated(laid), math.sqrt(from_under * from_under + from_ink * from_ink)


@inline
def fill(row: Array, value: float, count: int) -> None:
    for at in range(count):
        row[at] = value


@inline
def saturated(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@inline
def _rounding(along: float, reach: float, is_even: bool) -> float:
    """What averaging over a box, or else a triangle, adds to `max(along, 0)`."""
    near = max(1.0 - abs(along) / reach, 0.0)
    return reach * near * near * (0.25 if is_even else near * (1 / 6))


@inline
def _laid(blend: int, under: float, ink: float, opacity: float) -> float:
    blended = under + ink if blend == ADD else under * ink if blend == MULTIPLY else ink
    blended = min(under, ink) if blend == MIN else max(under, ink) if blend == MAX else blended
    kept = 0.0 if blend == REPLACE else under
    return kept + (blended - kept) * opacity
