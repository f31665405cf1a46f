"""Values at points of a surface: interpolated from its corners, or filtered from a texture."""

import functools
import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, F64_2D, I32_1D, I32_2D, U8_3D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.material import Texture
from polykiln.geometry.color import srgb_to_linear

_REPEAT, _CLAMP, _MIRROR = 0, 1, 2
_WRAP_CODES = {"repeat": _REPEAT, "clamp": _CLAMP, "mirror": _MIRROR}
# Texel coordinates beyond this, and NaNs, read the first texel rather than overflow an integer.
_FARTHEST_TEXEL = 1e15


def corner_shares(barycentrics: F32_2D) -> Array:
    return np.column_stack([1 - barycentrics[:, 0] - barycentrics[:, 1], barycentrics])


def interpolate(values: F32_2D, rows: I32_2D, faces: I32_1D, barycentrics: F32_2D) -> F32_2D:
    """`values` at each point, where `rows` gives each face's three rows of `values`."""
    blended = np.empty((len(faces), values.shape[1]), np.float32)
    _interpolate(values, rows, faces, barycentrics, blended)
    return blended


def sample_texture(texture: Texture, pixels: Array, uvs: F32_2D, *, srgb: bool) -> F32_2D:
    """Linear RGBA at each UV. Grey fills red, green and blue; alpha is 1 where the image has none."""
    height, width, _ = pixels.shape
    cosine, sine = math.cos(texture.rotation), math.sin(texture.rotation)
    transform = np.c_[np.array([[cosine, sine], [-sine, cosine]]) * texture.scale, texture.offset]
    image = _Image(
        np.ascontiguousarray(pixels).view(np.uint8),
        pixels.itemsize,
        _decoding_table(pixels.itemsize, srgb),
        np.ascontiguousarray(transform * [[width], [height]]),
        _WRAP_CODES[texture.wrap[0]],
        _WRAP_CODES[texture.wrap[1]],
        texture.nearest,
    )
    sampled = np.empty((len(uvs), 4), np.float32)
    _sample(image, uvs, sampled)
    return sampled


class _Image(NamedTuple):
    data: U8_3D  # little-endian
    bytes_per_value: int
    linear_from_stored: F32_1D
    texel_from_uv: F64_2D
    wrap_u: int
    wrap_v: int
    nearest: bool


@functools.cache
def _decoding_table(bytes_per_value: int, srgb: bool) -> F32_1D:
    stored = np.linspace(0.0, 1.0, 256**bytes_per_value)
    return (srgb_to_linear(stored) if srgb else stored).astype(np.float32)


@kernel
def _interpolate(values: F32_2D, rows: I32_2D, faces: I32_1D, barycentrics: F32_2D, blended: F32_2D) -> None:
    for point in range(len(faces)):
        face, u, v = np.uint32(faces[point]), barycentrics[point, 0], barycentrics[point, 1]
        a, b, c = np.uint32(rows[face, 0]), np.uint32(rows[face, 1]), np.uint32(rows[face, 2])
        for channel in range(min(values.shape[1], 4)):
            first = values[a, channel]
            blended[point, channel] = first + (values[b, channel] - first) * u + (values[c, channel] - first) * v


@inline
def _wrap(texel: int, size: int, mode: int) -> int:
    if 0 <= texel < size:
        return texel
    if mode == _CLAMP:
        return min(max(texel, 0), size - 1)
    period = 2 * size if mode == _MIRROR else size
    texel %= period
    return texel if texel < size else period - 1 - texel


@inline
def _taps(transform: Array, axis: int, u: float, v: float, nearest: bool) -> tuple[int, float]:
    """The first of two texels along an axis, and the weight of the second."""
    position = transform[axis, 0] * u + transform[axis, 1] * v + transform[axis, 2] - (0.0 if nearest else 0.5)
    if not abs(position) < _FARTHEST_TEXEL:
        return 0, 0.0
    first = math.floor(position)
    return first, 0.0 if nearest else position - first


@kernel
def _sample(image: _Image, uvs: F32_2D, sampled: F32_2D) -> None:
    data, step, table = image.data, image.bytes_per_value, image.linear_from_stored
    channels = data.shape[2] // step
    green, blue = (1, 2) if channels >= 3 else (0, 0)
    for point in range(len(uvs)):
        left, across = _taps(image.texel_from_uv, 0, uvs[point, 0], uvs[point, 1], image.nearest)
        top, down = _taps(image.texel_from_uv, 1, uvs[point, 0], uvs[point, 1], image.nearest)
        red_sum = green_sum = blue_sum = alpha_sum = 0.0
        for tap in range(4):
            row = _wrap(top + (tap >> 1), data.shape[0], image.wrap_v)
            texel = data[row, _wrap(left + (tap & 1), data.shape[1], image.wrap_u)]
            weight = (across if tap & 1 else 1.0 - across) * (down if tap >> 1 else 1.0 - down)
            red_sum += weight * table[_stored(texel, 0, step)]
            green_sum += weight * table[_stored(texel, green, step)]
            blue_sum += weight * table[_stored(texel, blue, step)]
            alpha_sum += weight * _stored(texel, channels - 1, step)
        sampled[point, 0], sampled[point, 1], sampled[point, 2] = red_sum, green_sum, blue_sum
        sampled[point, 3] = 1.0 if channels & 1 else alpha_sum / (len(table) - 1)


@inline
def _stored(texel: Array, channel: int, bytes_per_value: int) -> int:
    if bytes_per_value == 1:
        return np.int64(texel[channel])  # type: ignore[return-value]
    return np.int64(texel[2 * channel]) + 256 * np.int64(texel[2 * channel + 1])  # type: ignore[return-value]
