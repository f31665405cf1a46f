"""Lanczos resampling, since a turned patch must keep the detail that bilinear or bicubic filters would take."""

import math

import numpy as np

from polykiln.core.arrays import F32_2D, U8_3D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import run_ranges

_TAPS, _PHASES = 6, 64
_OFFSETS = np.arange(_TAPS) - (_TAPS // 2 - 1) - np.arange(_PHASES)[:, None] / _PHASES
_LOBES = np.sinc(_OFFSETS) * np.sinc(_OFFSETS / (_TAPS // 2))
_WEIGHTS = (_LOBES / _LOBES.sum(axis=1, keepdims=True)).astype(np.float32)

Color = tuple[float, float, float, float]


def colors_at(picture: Array, points: Array) -> Array:
    """(points, channels) of floats, from a picture of bytes that is mirrored at its edges."""
    colors = np.empty((len(points), picture.shape[2]), np.float32)
    pairs = points.astype(np.complex64).view(np.float32).reshape(-1, 2)
    run_ranges(_fill_colors, len(points), picture, pairs, colors)
    return colors


@kernel
def _fill_colors(start: int, stop: int, picture: U8_3D, points: F32_2D, colors: F32_2D) -> None:
    for index in range(start, stop):
        color = color_at(picture, points[index, 0], points[index, 1])
        for channel in range(picture.shape[2]):
            colors[index, channel] = color[channel]


@inline
def mirrored(index: int, count: int) -> int:
    if 0 <= index < count:
        return index
    index %= 2 * count
    return min(index, 2 * count - 1 - index)


@inline
def color_at(picture: Array, x: float, y: float) -> Color:
    """The fourth number is alpha, or blue again where there is none."""
    height, width, last = picture.shape[0], picture.shape[1], picture.shape[2] - 1
    column, across = divmod(math.floor(x * _PHASES + 0.5), _PHASES)
    row, down = divmod(math.floor(y * _PHASES + 0.5), _PHASES)
    if across == 0 and down == 0:
        texel = picture[mirrored(row, height), mirrored(column, width)]
        return np.float64(texel[0]), np.float64(texel[1]), np.float64(texel[2]), np.float64(texel[last])
    red = green = blue = alpha = 0.0
    for tap_y in range(_TAPS):
        texels = picture[mirrored(row + tap_y - (_TAPS // 2 - 1), height)]
        for tap_x in range(_TAPS):
            texel = texels[mirrored(column + tap_x - (_TAPS // 2 - 1), width)]
            weight = np.float64(_WEIGHTS[down, tap_y] * _WEIGHTS[across, tap_x])
            red, green = red + weight * texel[0], green + weight * texel[1]
            blue, alpha = blue + weight * texel[2], alpha + weight * texel[last]
    return _level(red), _level(green), _level(blue), _level(alpha)


@inline
def _level(value: float) -> float:
    return min(max(value, 0.0), 255.0)
