"""Noise that tiles, as whole pictures."""

import functools

import numpy as np

from polykiln.core.arrays import F32_2D
from polykiln.core.kernels import kernel
from polykiln.synth.noise.lattice import stirred
from polykiln.synth.noise.plane import PLANE_SPREAD, plane_noise

SIDE = 512


def noise(chance: np.random.Generator, cells: int, octaves: int = 4, gain: float = 0.55, stretch: int = 1) -> F32_2D:
    """With a spread of 1. Its first octave has so many `cells` across, and `stretch` times as many down."""
    total = np.zeros((SIDE, SIDE), np.float32)
    for octave in range(octaves):
        # A shifted copy is as good as a new octave, and ten times quicker.
        field = _octave(cells << octave, stretch * cells << octave)
        total += np.float32(gain**octave) * np.roll(field, tuple(chance.integers(SIDE, size=2)), (0, 1))
    return total / np.float32(np.sqrt(sum(gain ** (2 * octave) for octave in range(octaves))))


@functools.cache
def _octave(across: int, down: int) -> F32_2D:
    field = np.empty((SIDE, SIDE), np.float32)
    _fill_octave(across, down, field)
    return field


@kernel
def _fill_octave(across: int, down: int, field: F32_2D) -> None:
    key = stirred(np.uint32(across + SIDE * down))
    for row in range(SIDE):
        for column in range(SIDE):
            x, y = (column + 0.4) * across / SIDE, (row + 0.7) * down / SIDE
            field[row, column] = plane_noise(key, x, y, float(across), float(down)) / PLANE_SPREAD
