"""The two images by which the GPU knows a layer: its colour with its height, and its slopes with its occlusion."""

import functools
from typing import NamedTuple

import numpy as np
import PIL.Image
from scipy.ndimage import uniform_filter

from polykiln.core.arrays import F32_2D, Array
from polykiln.core.material import Image
from polykiln.core.terrain import LARGEST_LAYER_SIDE, LARGEST_TILE_SET_SIDE
from polykiln.formats.images import decode_image
from polykiln.synth.wang.zones import MARGIN

# As layers.wgsl reads them.
SIDES = 512, LARGEST_LAYER_SIDE
# Slopes are eased towards this, since a wall one texel wide would only sparkle.
STEEPEST = 1.5
# A pattern is regular if it is this like itself when shifted by part of its side.
_REGULAR_LIKENESS = 0.45


class LayerMaps(NamedTuple):
    color: Image
    shape: Image
    side: int
    mean_height: float
    is_regular: bool  # as bricks are, which must not be shuffled


@functools.lru_cache(64)
def maps_of(
    color: Image, height: Image | None, normal: Image | None, relief_share: float, columns: int = 1
) -> LayerMaps:
    """`relief_share` is the layer's relief over its size. An atlas of Wang tiles has several `columns`."""
    colors = decode_image(color)
    side = LARGEST_TILE_SET_SIDE if columns > 1 else SIDES[max(colors.shape[:2]) > SIDES[0]]
    planes = [_plane(colors, channel if colors.shape[2] > 2 else 0, side) for channel in range(3)]
    heights = _plane(decode_image(height), 0, side) if height else np.full((side, side), 0.5, np.float32)
    rises = heights * np.float32(relief_share * side)  # in texels
    if normal:
        normals = decode_image(normal)
        right, up, out = (2 * _plane(normals, min(at, normals.shape[2] - 1), side) - 1 for at in range(3))
        along, down = -right / np.maximum(out, 0.05), up / np.maximum(out, 0.05)
    else:
        along, down = ((np.roll(rises, -1, axis) - np.roll(rises, 1, axis)) / 2 for axis in (1, 0))
    easing = 0.5 / np.sqrt(STEEPEST**2 + along * along + down * down)
    # How far below its surroundings it lies, as a slope up to them. A tile is about a quarter of its source.
    repeat = side * min(4 / columns, 1)
    near, far = (
        np.maximum(_mean_about(rises, int(repeat / n), columns) - rises, 0) * (4 * n / repeat) for n in (64, 12)
    )
    shape = [0.5 + along * easing, 0.5 + down * easing, 1 / (1 + 0.8 * (near + far)), np.ones_like(heights)]
    return LayerMaps(
        _image(color.name, [*planes, heights]),
        _image(f"{color.name} shape", shape),
        side,
        float(heights.mean()),
        _is_regular(heights if height else planes[1], columns),
    )


def _plane(pixels: Array, channel: int, side: int) -> F32_2D:
    plane = pixels[:, :, channel] * np.float32(1 / np.iinfo(pixels.dtype).max)
    if plane.shape == (side, side):
        return np.asarray(plane)
    # With a margin from the far side, so that it still tiles.
    margins = [-(-2 * length // side) for length in plane.shape]
    box = margins[1], margins[0], margins[1] + plane.shape[1], margins[0] + plane.shape[0]
    padded = PIL.Image.fromarray(np.pad(plane, [(each, each) for each in margins], "wrap"))
    return np.asarray(padded.resize((side, side), PIL.Image.Resampling.BILINEAR, box))


def _image(name: str, planes: list[Array]) -> Image:
    return Image(name, pixels=np.stack([(255 * each + 0.5).astype(np.uint8) for each in planes], 2))


def _mean_about(plane: F32_2D, width: int, columns: int) -> Array:
    """Along a tile's edges, it looks no further than all its legal neighbours agree."""
    mean = uniform_filter(plane, width, mode="wrap")
    side = len(plane) // columns
    if columns == 1 or width <= (agreed := int(2 * MARGIN * side) - 1):
        return np.asarray(mean)
    inward = np.tile(np.minimum(np.arange(side), np.arange(side)[::-1]), columns)
    shares = np.clip(inward * np.float32(4 / width), 0, 1, dtype=np.float32)
    narrow = uniform_filter(plane, agreed, mode="wrap")
    return np.asarray(narrow + (mean - narrow) * np.minimum(shares[:, None], shares))


def _is_regular(plane: F32_2D, columns: int) -> bool:
    if columns > 1:
        tiles = plane.reshape(columns, -1, columns, len(plane) // columns)[:, ::4, :, ::4]
        return bool(tiles.mean(axis=(0, 2)).var() > _REGULAR_LIKENESS * tiles.var() > 1e-6)
    small = np.asarray(PIL.Image.fromarray(plane).reduce(len(plane) // 128))
    detail = small - uniform_filter(small, 9, mode="wrap")
    likeness = np.fft.irfft2(np.abs(np.fft.rfft2(detail)) ** 2)
    shifts = np.minimum(np.arange(128), 128 - np.arange(128))
    return bool(likeness[np.hypot(shifts, shifts[:, None]) > 6].max() > _REGULAR_LIKENESS * likeness[0, 0] > 1e-6)
