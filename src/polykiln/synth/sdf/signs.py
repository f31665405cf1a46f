"""The field at a brick's samples. Every second one is evaluated, and the rest only where their sign is in doubt."""

import math

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, I16_2D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.synth.sdf.evaluating import Grid, distances, pattern_distances
from polykiln.synth.sdf.octree import BALL, BRICK, Cubes
from polykiln.synth.sdf.program import Program
from polykiln.synth.sdf.slopes import steepest

SAMPLES = BRICK + 1  # along each side of a brick
# Samples are kept in fixed point, rounded down, which keeps their signs.
STEPS_PER_CELL = 8192.0

_COARSE = BRICK // 2 + 1
_COARSE_PLACES = 2 * np.indices((_COARSE,) * 3, np.float64).reshape(3, -1)


def signed_samples(program: Program, grid: Grid, bricks: Cubes) -> I16_2D:
    """A row for each brick, with z running fastest. Their signs are true, and their sizes are estimates."""
    corners = float(BRICK) * bricks.places
    coarse = pattern_distances(program, bricks.tapes, grid, _COARSE_PLACES, corners)
    slopes = steepest(program, bricks.tapes, grid[:3] + (corners + BRICK / 2) * grid.cell, BALL * BRICK * grid.cell)
    samples, starts = np.empty((len(corners), SAMPLES**3), np.int16), np.zeros(len(corners) + 1, np.int64)
    unsure, points = np.empty(samples.size, np.int64), np.empty((3, samples.size))
    _infer(coarse, slopes, corners, samples, starts, unsure, points)
    _store(distances(program, bricks.tapes, grid, starts, points), unsure, samples)
    return samples


@inline
def _fixed(value: float) -> np.int16:
    return np.int16(np.floor(min(max(value * STEPS_PER_CELL, -32768.0), 32767.0)))


@inline
def _extremes(coarse: Array, x: int, y: int, z: int) -> tuple[float, float]:
    """Of the coarse samples in layer `z` that are nearest to the fine ones at `x` and `y`."""
    first, across, along = ((x >> 1) * _COARSE + (y >> 1)) * _COARSE + z, (x & 1) * _COARSE**2, (y & 1) * _COARSE
    a, b, c, d = coarse[first], coarse[first + across], coarse[first + along], coarse[first + across + along]
    return min(min(a, b), min(c, d)), max(max(a, b), max(c, d))


@kernel
def _infer(
    coarse: F64_1D, slopes: F64_1D, corners: F64_2D, samples: I16_2D, starts: I64_1D, unsure: I64_1D, points: F64_2D
) -> None:
    count = 0
    for brick in range(len(slopes)):
        own, slope = coarse[brick * _COARSE**3 :], 1.001 * slopes[brick]
        for x in range(SAMPLES):
            for y in range(SAMPLES):
                odd, before = (x & 1) + (y & 1), _extremes(own, x, y, 0)
                reaches = slope * math.sqrt(odd) if odd else -1.0, slope * math.sqrt(odd + 1)
                for z in range(SAMPLES):
                    low, high = before
                    if z & 1:
                        before = _extremes(own, x, y, z + 1 >> 1)
                        low, high = min(low, before[0]), max(high, before[1])
                    sample = (x * SAMPLES + y) * SAMPLES + z
                    samples[brick, sample] = _fixed(0.5 * (low + high))
                    if max(high, -low) <= reaches[z & 1]:
                        unsure[count] = brick * SAMPLES**3 + sample
                        points[0, count], points[1, count] = corners[brick, 0] + x, corners[brick, 1] + y
                        points[2, count] = corners[brick, 2] + z
                        count += 1
        starts[brick + 1] = count


@kernel
def _store(values: F64_1D, places: I64_1D, samples: I16_2D) -> None:
    for at in range(len(values)):
        samples[places[at] // SAMPLES**3, places[at] % SAMPLES**3] = _fixed(values[at])
