"""What makes a smooth shape look like rock: swells, lumps, broken faces and tilted beds."""

import math

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.core.kernels import kernel
from polykiln.geometry.vectors import load, scale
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
def roughen(
    points: F64_2D, radii: F64_1D, floors: F64_1D, roughness: float, seed: int, reach: float, distances: F64_1D
) -> None:
    """Those within `reach`. Below its height in `floors`, a point is outside the shape."""
    key = stirred(np.uint32(seed))
    for at in range(len(points)):
        point, radius, relief = load(points, at), radii[at], 0.0
        if abs(distances[at]) < reach and roughness > 0.0:
            swell = gradient_noise(key, scale(point, 1 / _SWELL))
            lump = gradient_noise(np.uint32(key + 1), scale(point, 1 / _LUMP))
            bed = point[1] - _DIP[0] * point[0] - _DIP[1] * point[2] + swell
            first, second = worley_squares(np.uint32(key + 2), scale((point[0], 1.4 * bed, point[2]), 1 / _FACE))
            face = min(2.0 * (math.sqrt(second) - math.sqrt(first)), 1.5) - 0.5
            beds = gradient_noise(
                np.uint32(key + 3), (point[0] / _BED_WIDTH, bed / _BED_THICKNESS, point[2] / _BED_WIDTH)
            )
            for layer, noise in enumerate((swell, lump, face, max(min(2.0 * beds, 1.0), -1.0))):
                relief += roughness * noise * min(_SHARES[layer] * radius, _DEPTHS[layer])
        distances[at] = max(distances[at] + relief, floors[at] - point[1] + _FLOOR_SHARE * relief)
