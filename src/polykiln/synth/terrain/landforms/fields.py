"""Noise on a grid, and a grid at twice the resolution."""

import numpy as np

from polykiln.core.arrays import F32_2D, F64_2D, Array
from polykiln.core.kernels import kernel
from polykiln.core.parallel import parallel_map, ranges
from polykiln.core.terrain import Window
from polykiln.synth.noise.fractal import GRADIENT, NOISE_ROW, TABLE_ROWS, Fractal, fill_fractal

_PATCH = 16  # samples a side in one batch
_WARP, _WARP_WAVELENGTH = 2.8, 13.0  # in cells


def noise_in(window: Window, wavelength: float, seed: int, octaves: int = 1) -> Array:
    """From -1 to 1, with a deviation of about a quarter for one octave. `wavelength` is its lattice's, in cells."""
    values, fractal = np.empty(window[2:], np.float32), Fractal(GRADIENT, octaves, seed % 2**32)

    def fill(span: tuple[int, int]) -> None:
        table = np.empty((TABLE_ROWS, _PATCH**2))
        _fill_noise(fractal, window.row + span[0], window.column, 1 / wavelength, table, values[slice(*span)])

    parallel_map(fill, ranges(window.rows, 16 * _PATCH))
    return values


def doubled(values: Array, shape: tuple[int, int]) -> Array:
    """By Catmull-Rom. Every second sample is an old one, and `shape` may leave out the last row and column."""
    for axis in (1, 0):
        old = np.moveaxis(values, axis, 0)
        wide = np.concatenate([2 * old[:1] - old[1:2], old, 2 * old[-1:] - old[-2:-1]])
        values = np.empty((shape[0] if axis == 0 else len(values), shape[1]), np.float32)
        new = np.moveaxis(values, axis, 0)
        new[::2] = old[: (len(new) + 1) // 2]
        new[1::2] = (0.5625 * (wide[1:-2] + wide[2:-1]) - 0.0625 * (wide[:-3] + wide[3:]))[: len(new) // 2]
    return values


def warped(maps: list[Array], seed: int) -> list[Array]:
    """Shifted by a cell or two, by noise. That bends whatever has lined up with the grid."""
    from scipy.ndimage import map_coordinates

    window = Window(0, 0, *maps[0].shape)
    spots = np.indices(window[2:], np.float32)
    spots += _WARP * np.array([noise_in(window, _WARP_WAVELENGTH, seed + axis) for axis in (0, 1)])
    # Mirrored, since repeating the border would flatten the land along it.
    return [map_coordinates(each, spots, order=3 if at == 0 else 1, mode="mirror") for at, each in enumerate(maps)]


def blurred(values: Array, deviation: float) -> Array:
    from scipy.ndimage import gaussian_filter

    return np.asarray(gaussian_filter(values, deviation, mode="nearest", truncate=3.0))


def steepness(heights: Array) -> Array:
    down, across = np.gradient(heights)
    return np.asarray(np.sqrt(down * down + across * across))


@kernel
def _fill_noise(fractal: Fractal, row: int, column: int, frequency: float, table: F64_2D, values: F32_2D) -> None:
    for top in range(0, values.shape[0], _PATCH):
        for left in range(0, values.shape[1], _PATCH):
            for at in range(_PATCH**2):
                x, y = (column + left + at % _PATCH) * frequency, (row + top + at // _PATCH) * frequency
                # The slice is aslant, so that the lattice lines up with nothing on the map.
                table[0, at] = 0.8 * x - 0.5 * y + 0.31
                table[1, at] = 0.52 * x + 0.85 * y + 0.17
                table[2, at] = 0.3 * x - 0.15 * y + 0.43
            fill_fractal(fractal, table, _PATCH**2)
            for down in range(min(_PATCH, values.shape[0] - top)):
                for across in range(min(_PATCH, values.shape[1] - left)):
                    values[top + down, left + across] = table[NOISE_ROW, down * _PATCH + across]
