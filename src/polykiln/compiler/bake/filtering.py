"""From samples to stored texels: where to take more samples, and how to make up for bilinear filtering's blur."""

import functools
import math
from typing import NamedTuple

import numpy as np

from polykiln.compiler.bake.texels import EMPTY, Coverage, Window
from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, F32_3D, I32_1D, I32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.color import linear_to_srgb

# A second difference above the first value is more than bilinear filtering can follow; above the second, an edge.
_SOME_CONTRAST, _SHARP_CONTRAST = 0.25, 0.6
# With this many of the source's vertices or texels in one texel, a single sample can alias and still look smooth.
_FINE_SOURCE = 4.0
# Where neighbours agree this well, four samples rule that out. Only small maps can afford more to be sure.
_FAINT_CONTRAST, _LARGEST_SMALL_MAP = 0.1, 1024
# Bilinear filtering blurs by a twelfth of the second difference, and a box filter by a twenty-fourth more.
_SHARPEN_POINT, _SHARPEN_BOX = 1 / 12, 1 / 8
# How far sharpening may pass its neighbours' extremes, in stored values from 0 to 1. More would ring at edges.
_OVERSHOOT = 0.004
# A flat normal is 127.5 exactly, and must not flicker between two values with float32's noise.
_ROUNDING = 0.505
_SRGB_STEPS = 4096

LINEAR, SRGB, DIRECTION = range(3)


class Encoding(NamedTuple):
    channels: int  # the first so many columns of the values
    curve: int  # `LINEAR`, `SRGB` (but for alpha), or `DIRECTION`, which is normalised and halved about 0.5
    largest: float  # the stored value for 1; or 0 to keep the values as they are
    sharpened: bool
    rounded: bool  # for truncation to integers


def note_contrast(coverage: Coverage, values: F32_2D, curve: int, contrast: F32_1D) -> None:
    """Raise each texel's `contrast` to its values' largest second difference."""
    _contrast(coverage.slots, np.sqrt(np.maximum(values, 0)) if curve == SRGB else values, contrast)


def sample_sides(contrast: F32_1D, fineness: F32_1D, size: int) -> Array:
    """How many samples each texel needs along a side, given how many of the source's details it holds."""
    sides = np.ceil(np.sqrt(fineness)) * (fineness >= _FINE_SOURCE)
    if size > _LARGEST_SMALL_MAP:
        sides = np.where(contrast > _FAINT_CONTRAST, sides, np.minimum(sides, 2))
    sides = np.maximum(
        sides, 1 + (contrast > _SOME_CONTRAST).view(np.uint8) + (contrast > _SHARP_CONTRAST) * np.uint8(2)
    )
    # Keeps every size of map within a few tens of millions of samples, or nine for each texel.
    return np.asarray(np.minimum(sides, min(max(4096 // size, 3), 8)).astype(np.uint8))


def average_into(values: F32_2D, slots: Array, subsamples: F32_2D) -> None:
    _average(subsamples.reshape(len(slots), -1, values.shape[1]), slots.astype(np.int32), values)


def encode_tile(coverage: Coverage, tile: Window, values: F32_2D, refined: BOOL_1D, encoding: Encoding) -> F32_3D:
    """The tile's texels, ready to be truncated to integers. Those not covered are zero."""
    stored = np.zeros((tile.height, tile.width, encoding.channels), np.float32)
    margin = tile.left - coverage.window.left
    _encode(coverage.slots, margin, coverage.inside, refined, values, encoding, _srgb_table(), stored)
    return stored


@functools.cache
def _srgb_table() -> F32_1D:
    return linear_to_srgb(np.arange(_SRGB_STEPS + 2) / _SRGB_STEPS).astype(np.float32)


@inline
def _neighbors(slots: I32_2D, row: int, column: int) -> tuple[int, int, int, int]:
    """Left, right, above and below. Where either of a pair is empty, the texel stands in for both."""
    own, left, right = slots[row, column], slots[row, column - 1], slots[row, column + 1]
    above, below = slots[row - 1, column], slots[row + 1, column]
    if min(left, right) == EMPTY:
        left = right = own
    if min(above, below) == EMPTY:
        above = below = own
    return np.uint32(left), np.uint32(right), np.uint32(above), np.uint32(below)  # type: ignore[return-value]


@kernel
def _contrast(slots: I32_2D, values: F32_2D, contrast: F32_1D) -> None:
    for row in range(1, slots.shape[0] - 1):
        for column in range(1, slots.shape[1] - 1):
            if slots[row, column] != EMPTY:
                slot = np.uint32(slots[row, column])
                left, right, above, below = _neighbors(slots, row, column)
                largest = contrast[slot]
                for channel in range(min(values.shape[1], 4)):
                    twice = values[slot, channel] + values[slot, channel]
                    largest = max(largest, abs(values[left, channel] + values[right, channel] - twice))
                    largest = max(largest, abs(values[above, channel] + values[below, channel] - twice))
                contrast[slot] = largest


@kernel
def _average(subsamples: F32_3D, slots: I32_1D, values: F32_2D) -> None:
    for texel in range(len(slots)):
        for channel in range(min(values.shape[1], 4)):
            total = 0.0
            for subsample in range(subsamples.shape[1]):
                total += subsamples[texel, subsample, channel]
            values[slots[texel], channel] = total / subsamples.shape[1]


@kernel
def _encode(
    slots: I32_2D,
    margin: int,
    inside: BOOL_1D,
    refined: BOOL_1D,
    values: F32_2D,
    encoding: Encoding,
    srgb: F32_1D,
    stored: F32_3D,
) -> None:
    channels = min(encoding.channels, 4)
    for row in range(stored.shape[0]):
        for column in range(stored.shape[1]):
            if slots[row + margin, column + margin] == EMPTY:
                continue
            slot, texel = np.uint32(slots[row + margin, column + margin]), stored[row, column]
            left, right, above, below = _neighbors(slots, row + margin, column + margin)
            amount = (_SHARPEN_BOX if refined[slot] else _SHARPEN_POINT) * (encoding.sharpened and inside[slot])
            squared_length = 1e-30
            for channel in range(channels):
                own, a, b = values[slot, channel], values[left, channel], values[right, channel]
                c, d = values[above, channel], values[below, channel]
                value = own - amount * (a + b + c + d - 4.0 * own)
                value = min(max(value, min(own, a, b, c, d) - _OVERSHOOT), max(own, a, b, c, d) + _OVERSHOOT)
                texel[channel] = value
                squared_length += value * value
            if not encoding.largest:
                continue
            gain, bias = (0.5 / math.sqrt(squared_length), 0.5) if encoding.curve == DIRECTION else (1.0, 0.0)
            for channel in range(channels):
                value = texel[channel] * gain + bias
                value = min(value, 1.0) if value > 0.0 else 0.0
                if encoding.curve == SRGB and channel < 3:
                    step = int(value * _SRGB_STEPS)
                    value = srgb[step] + (srgb[step + 1] - srgb[step]) * (value * _SRGB_STEPS - step)
                texel[channel] = value * encoding.largest + _ROUNDING * encoding.rounded
