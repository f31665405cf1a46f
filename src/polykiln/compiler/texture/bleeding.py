"""Gives the texels that an alpha test drops the colour of the nearest that it keeps, so no filter finds a fringe."""

import numpy as np

from polykiln.core.arrays import BOOL_2D, U8_3D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import run_ranges

_ROWS_PER_TASK = 64


def bleed_colors(pixels: U8_3D, is_kept: BOOL_2D) -> None:
    """In place, and alpha stays. What has no kept neighbour takes its colour from a copy of half the size."""
    if is_kept.all() or not is_kept.any():
        return
    height, width = (len(is_kept) + 1) // 2, (is_kept.shape[1] + 1) // 2
    half, half_is_kept = np.zeros((height, width, 3), np.uint8), np.empty((height, width), np.bool_)
    run_ranges(_halve, height, pixels, is_kept, half, half_is_kept, grain=_ROWS_PER_TASK)
    bleed_colors(half, half_is_kept)
    run_ranges(_fill, len(pixels), pixels, is_kept, half, grain=_ROWS_PER_TASK)


@kernel
def _halve(start: int, stop: int, pixels: U8_3D, is_kept: BOOL_2D, half: U8_3D, half_is_kept: BOOL_2D) -> None:
    for row in range(start, stop):
        for column in range(half.shape[1]):
            count = _store_mean(pixels, is_kept, 2 * row, 2 * column, 2, half[row, column])
            half_is_kept[row, column] = count > 0


@kernel
def _fill(start: int, stop: int, pixels: U8_3D, is_kept: BOOL_2D, half: U8_3D) -> None:
    for row in range(start, stop):
        for column in range(pixels.shape[1]):
            if not is_kept[row, column] and not _store_mean(
                pixels, is_kept, row - 1, column - 1, 3, pixels[row, column]
            ):
                for channel in range(3):
                    pixels[row, column, channel] = half[row >> 1, column >> 1, channel]


@inline
def _store_mean(pixels: Array, is_kept: Array, top: int, left: int, side: int, target: Array) -> int:
    """Of the kept texels in a square, if there are any. Gives their number."""
    red = green = blue = count = 0
    for row in range(max(top, 0), min(top + side, pixels.shape[0])):
        for column in range(max(left, 0), min(left + side, pixels.shape[1])):
            if is_kept[np.uint64(row), np.uint64(column)]:
                texel = pixels[np.uint64(row), np.uint64(column)]
                red, green, blue, count = red + texel[0], green + texel[1], blue + texel[2], count + 1
    if count:
        target[0], target[1], target[2] = red / count + 0.5, green / count + 0.5, blue / count + 0.5
    return count
