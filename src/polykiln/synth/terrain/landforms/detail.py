"""One doubling of the resolution, in windows. Noise is smeared along the fall line, so it forms gullies and ribs."""

import math

import numpy as np

from polykiln.core.arrays import F32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.terrain import Raster, Window
from polykiln.synth.terrain.landforms.fields import doubled, noise_in

# In the new cells.
_WAVELENGTH, _PATCH_WAVELENGTH = 5.0, 150.0
_STRIDE, _MARGIN = 2.2, 8
_SHARPENING = 0.8  # since interpolation rounds every ridge
_TAPS = (0.35, 0.7, 0.93, 1.0, 0.93, 0.7, 0.35)


def detailed(coarse: Raster, window: Window, erosion: float, seed: int) -> Array:
    """A window of the finer map, from an even row and column. It does not depend on how the map is cut up."""
    half = _MARGIN // 2
    spans = [
        np.arange(first // 2 - half, (first + count) // 2 + half + 1)
        for first, count in ((window.row, window.rows), (window.column, window.columns))
    ]
    (top, bottom), (left, right) = (
        (max(span[0], 0), min(span[-1] + 1, side)) for span, side in zip(spans, coarse.shape, strict=True)
    )
    beyond = (top - spans[0][0], spans[0][-1] + 1 - bottom), (left - spans[1][0], spans[1][-1] + 1 - right)
    under = np.pad(coarse.read(Window(top, left, bottom - top, right - left)), beyond, "reflect", reflect_type="odd")
    wide = Window(
        window.row - _MARGIN, window.column - _MARGIN, window.rows + 2 * _MARGIN, window.columns + 2 * _MARGIN
    )
    heights = np.empty(window[2:], np.float32)
    patches = noise_in(window, _PATCH_WAVELENGTH, seed + 1)
    _carve(doubled(2 * under, wide[2:]), noise_in(wide, _WAVELENGTH, seed), patches, erosion, heights)
    return heights


@kernel
def _carve(smooth: F32_2D, noise: F32_2D, patches: F32_2D, erosion: float, heights: F32_2D) -> None:
    for row in range(_MARGIN, _MARGIN + heights.shape[0]):
        for column in range(_MARGIN, _MARGIN + heights.shape[1]):
            down = 0.25 * (smooth[row + 2, column] - smooth[row - 2, column])
            across = 0.25 * (smooth[row, column + 2] - smooth[row, column - 2])
            slope = math.sqrt(down * down + across * across)
            stride, streak = _STRIDE / (slope + 0.02), 0.0
            for tap in range(len(_TAPS)):
                along = (tap - len(_TAPS) // 2) * stride
                streak += _TAPS[tap] * _between(noise, row + along * down, column + along * across)
            # Folding makes a groove of each line on which the noise is zero.
            groove = math.sqrt(streak * streak + 0.02) - 0.55
            around = (
                smooth[row - 2, column] + smooth[row + 2, column] + smooth[row, column - 2] + smooth[row, column + 2]
            )
            crest = min(max(smooth[row, column] - 0.25 * around, 0.0), 0.5)
            # Soil hides small forms. Cliffs and crests have none.
            exposure = min(slope + 3.5 * crest, 1.1)
            bare = min(max(1.6 * exposure - 0.5 + 1.5 * patches[row - _MARGIN, column - _MARGIN], 0.25), 1.0)
            rough = (0.04 + exposure * bare * (0.5 + 0.7 * bare)) * noise[row, column]
            carved = erosion * bare * (0.55 * min(slope, 1.0) * groove + _SHARPENING * crest)
            heights[row - _MARGIN, column - _MARGIN] = smooth[row, column] + rough + carved


@inline
def _between(values: Array, row: float, column: float) -> float:
    top, left = np.uint64(np.int64(row)), np.uint64(np.int64(column))
    bottom, right, across = top + np.uint64(1), left + np.uint64(1), column - np.int64(column)
    upper = values[top, left] + (values[top, right] - values[top, left]) * across
    lower = values[bottom, left] + (values[bottom, right] - values[bottom, left]) * across
    return float(upper + (lower - upper) * (row - np.int64(row)))
