"""Random bits at the points of an integer lattice, from 32-bit multiplies and shifts alone."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import Vector

# The first 32 bits of the fractions of the square roots of five primes, made odd.
_ALONG_X, _ALONG_Y, _ALONG_Z, _FIRST_STIR, _SECOND_STIR = (int(p**0.5 % 1 * 2**32) | 1 for p in (2, 3, 5, 7, 11))
_FARTHEST_CELL = 2e9  # within an int32


class Batch(NamedTuple):
    """The first `length` points of three arrays, and the box round them, all to be multiplied by `times`."""

    xs: Array
    ys: Array
    zs: Array
    length: int
    low: Vector
    high: Vector
    times: float


@inline
def point_of(batch: Batch, at: int) -> Vector:
    return batch.xs[at] * batch.times, batch.ys[at] * batch.times, batch.zs[at] * batch.times


@inline
def cells_spanned(batch: Batch, margin: float) -> tuple[Vector, Vector]:
    """The lowest cell within `margin` of the batch's box, and how many there are along each axis."""
    low, high = _floored(batch.low, batch.times, -margin), _floored(batch.high, batch.times, margin)
    return low, (high[0] - low[0] + 1.0, high[1] - low[1] + 1.0, high[2] - low[2] + 1.0)


@inline
def _floored(point: Vector, times: float, shift: float) -> Vector:
    return np.floor(point[0] * times + shift), np.floor(point[1] * times + shift), np.floor(point[2] * times + shift)


@inline
def bits_at(key: np.uint32, x: float, y: float, z: float) -> np.uint32:
    """For whole coordinates."""
    bits = np.uint32(_cell_bits(x) * np.uint32(_ALONG_X))
    bits = np.uint32(bits + np.uint32(_cell_bits(y) * np.uint32(_ALONG_Y)))
    bits = np.uint32(bits + np.uint32(_cell_bits(z) * np.uint32(_ALONG_Z)))
    return stirred(np.uint32(bits ^ key))


@inline
def _cell_bits(cell: float) -> np.uint32:
    return np.uint32(np.int32(min(max(cell, -_FARTHEST_CELL), _FARTHEST_CELL)))


@inline
def stirred(bits: np.uint32) -> np.uint32:
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(16))) * np.uint32(_FIRST_STIR))
    bits = np.uint32(np.uint32(bits ^ (bits >> np.uint32(15))) * np.uint32(_SECOND_STIR))
    return np.uint32(bits ^ (bits >> np.uint32(16)))


@inline
def noise_key(seed: int, number: int) -> np.uint32:
    """The key of one of several unrelated noises from a seed, such as the octaves of a sum."""
    return stirred(np.uint32(stirred(np.uint32(seed)) + np.uint32(number + 1)))


@inline
def ten_bits(bits: np.uint32, place: int) -> np.int32:
    """One of three numbers from 0 to 1023."""
    return np.int32((bits >> np.uint32(10 * place)) & np.uint32(1023))


LATTICE_CONSTANTS = {
    "LATTICE_X": _ALONG_X,
    "LATTICE_Y": _ALONG_Y,
    "LATTICE_Z": _ALONG_Z,
    "FIRST_STIR": _FIRST_STIR,
    "SECOND_STIR": _SECOND_STIR,
}
