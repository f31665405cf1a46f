"""Gradient noise (Perlin 2002): a slope towards one of a cube's twelve edges at each lattice point, blended."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import Vector, dot, subtract
from polykiln.synth.noise.lattice import Batch, bits_at, cells_spanned, point_of, ten_bits

# Over every choice of slopes. The tests search for both.
GREATEST_VALUE, STEEPEST = 1.04, 3.8
# Up to this many cells, a pass over a batch for each is quicker than hashing at every point.
_FEW_CELLS = 4

_Square = tuple[Vector, Vector, Vector, Vector]


@inline
def gradient_noise(key: np.uint32, point: Vector) -> float:
    cell = np.floor(point[0]), np.floor(point[1]), np.floor(point[2])
    return _blended(_slopes(key, cell, 0.0), _slopes(key, cell, 1.0), subtract(point, cell))


@inline
def fill_gradient_noise(key: np.uint32, batch: Batch, values: Array) -> None:
    """The same bits as `gradient_noise` gives."""
    low, counts = cells_spanned(batch, 0.0)
    if counts[0] * counts[1] * counts[2] > _FEW_CELLS:
        for at in range(batch.length):
            values[at] = gradient_noise(key, point_of(batch, at))
        return
    for x in range(int(counts[0])):
        for y in range(int(counts[1])):
            for z in range(int(counts[2])):
                cell = low[0] + x, low[1] + y, low[2] + z
                near, far = _slopes(key, cell, 0.0), _slopes(key, cell, 1.0)
                # Each cell overwrites what lies beyond it too, so the last to write a point is its own.
                for at in range(batch.length):
                    within = subtract(point_of(batch, at), cell)
                    value, before = _blended(near, far, within), values[at]
                    values[at] = value if min(within[0], min(within[1], within[2])) >= 0.0 else before


@inline
def _slopes(key: np.uint32, cell: Vector, up: float) -> _Square:
    x, y, z = cell[0], cell[1], cell[2] + up
    return (
        slope_of(bits_at(key, x, y, z)),
        slope_of(bits_at(key, x + 1.0, y, z)),
        slope_of(bits_at(key, x, y + 1.0, z)),
        slope_of(bits_at(key, x + 1.0, y + 1.0, z)),
    )


@inline
def slope_of(bits: np.uint32) -> Vector:
    flat, first, second = ten_bits(bits, 0), _sign(ten_bits(bits, 1)), _sign(ten_bits(bits, 2))
    return (0.0, first, second) if flat < 341 else (first, 0.0, second) if flat < 683 else (first, second, 0.0)


@inline
def _sign(number: np.int32) -> float:
    return 1.0 if number < 512 else -1.0


@inline
def _blended(near: _Square, far: _Square, within: Vector) -> float:
    x, y, z = within
    return _eased(across_square(near, x, y, z), across_square(far, x, y, z - 1.0), z)


@inline
def across_square(slopes: _Square, x: float, y: float, z: float) -> float:
    low = _eased(dot(slopes[0], (x, y, z)), dot(slopes[1], (x - 1.0, y, z)), x)
    return _eased(low, _eased(dot(slopes[2], (x, y - 1.0, z)), dot(slopes[3], (x - 1.0, y - 1.0, z)), x), y)


@inline
def _eased(start: float, stop: float, share: float) -> float:
    return start + (stop - start) * (share * share * share * (share * (share * 6.0 - 15.0) + 10.0))
