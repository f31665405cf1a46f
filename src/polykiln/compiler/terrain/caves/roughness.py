"""What makes a smooth shape look like rock: swells, lumps, broken faces and tilted beds."""

import math

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.vectors import Vector, load, scale
from polykiln.synth.noise.gradient import GREATEST_VALUE, gradient_noise
from polykiln.synth.noise.lattice import stirred
from polykiln.synth.noise.worley import worley_squares

# For each of the four: its depth as a share of the shape's radius, and its greatest depth in metres.
_SHARES, _DEPTHS = (0.36, 0.24, 0.2, 0.12), (3.0, 1.0, 1.0, 0.4)
_SWELL, _LUMP, _FACE, _BED_THICKNESS, _BED_WIDTH = 13.0, 4.7, 3.4, 1.5, 11.0
_DIP = 0.17, -0.08  # how far the beds rise for a metre along X and along Z
# Silt covers most of a floor's roughness.
_FLOOR_SHARE = 0.3


def deepest(radii: Array) -> Array:
    """The furthest that a surface moves at a roughness of 1."""
    return np.asarray(GREATEST_VALUE * np.minimum(np.multiply.outer(radii, _SHARES), _DEPTHS).sum(axis=-1))


@kernel
def roughen(points: F64_2D, radii: F64_1D, floors: F64_1D, roughness: float, reach: float, distances: F64_1D) -> None:
    """Below its height in `floors`, a point is outside the shape. A result beyond `reach` is only roughly right.

    `roughness` is negative for a shape of rock, so that it is always the rock whose faces bulge.
    """
    for at in range(len(points)):
        radius, relief, remaining = radii[at], 0.0, 0.0
        for layer in range(len(_SHARES)):
            remaining += GREATEST_VALUE * abs(roughness) * min(_SHARES[layer] * radius, _DEPTHS[layer])
        for layer in range(len(_SHARES)):
            depth = roughness * min(_SHARES[layer] * radius, _DEPTHS[layer])
            if depth == 0.0 or abs(_floored(distances[at], floors[at] - points[at, 1], relief)) > reach + remaining:
                break
            relief += depth * _noise(layer, load(points, at))
            remaining -= GREATEST_VALUE * abs(depth)
        distances[at] = _floored(distances[at], floors[at] - points[at, 1], relief)


@inline
def _floored(distance: float, below_floor: float, relief: float) -> float:
    return max(distance + relief, below_floor + _FLOOR_SHARE * relief)


@inline
def _noise(layer: int, point: Vector) -> float:
    key = stirred(np.uint32(layer + 1))
    if layer < 2:
        return gradient_noise(key, scale(point, 1 / (_LUMP if layer else _SWELL)))
    x, bed, z = point[0], point[1] - _DIP[0] * point[0] - _DIP[1] * point[2], point[2]
    if layer == 2:
        first, second = worley_squares(key, scale((x, 1.4 * bed, z), 1 / _FACE))
        return min(2.0 * (math.sqrt(second) - math.sqrt(first)), 1.5) - 0.5
    return max(min(2.0 * gradient_noise(key, (x / _BED_WIDTH, bed / _BED_THICKNESS, z / _BED_WIDTH)), 1.0), -1.0)
