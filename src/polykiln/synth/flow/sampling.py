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
    left, top = column - (_TAPS // 2 - 1), row - (_TAPS // 2 - 1)
    # The last three pixels before an edge are not filtered.
    if across + down == 0 or not (0 <= left <= width - _TAPS and 0 <= top <= height - _TAPS):
        texel = picture[mirrored(row + 2 * down // _PHASES, height), mirrored(column + 2 * across // _PHASES, width)]
        return np.float64(texel[0]), np.float64(texel[1]), np.float64(texel[2]), np.float64(texel[last])
    red, green = _filtered(picture, left, top, across, down, 0), _filtered(picture, left, top, across, down, 1)
    blue = _filtered(picture, left, top, across, down, 2)
    return red, green, blue, _filtered(picture, left, top, across, down, 3) if last == 3 else blue


@inline
def _filtered(picture: Array, left: int, top: int, across: int, down: int, channel: int) -> float:
    total = np.float32(0)
    for tap_y in range(_TAPS):
        texels, part = picture[np.uint64(top + tap_y)], np.float32(0)
        for tap_x in range(_TAPS):
            part += _WEIGHTS[np.uint64(across), tap_x] * np.float32(texels[np.uint64(left + tap_x), channel])
        total += _WEIGHTS[np.uint64(down), tap_y] * part
    return min(max(np.float64(total), 0.0), 255.0)
