"""One repeat of a texture as maps, made a strip at a time on all cores."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.parallel import parallel_map, ranges
from polykiln.core.progress import Progress
from polykiln.geometry.color import linear_to_srgb
from polykiln.synth.texture.evaluating import evaluate
from polykiln.synth.texture.planes import WHITE, Planes

_STRIP_TEXELS = 1 << 14
# In texels. No two share a row or a column, which suits edges that are nearly level or upright.
_FOUR_SAMPLES = np.array([[-1, 3], [3, 1], [1, -3], [-3, -1]]) / 8
# Filtering alone leaves twice the error of four samples, but larger maps have little of it and take longer.
_LARGEST_SAMPLED = 1024


class NoiseMaps(NamedTuple):
    """Top row first, which is where v is 0."""

    color: Array  # (size, size, 3) of uint8, in sRGB
    height: Array  # (size, size) of uint16
    normal: Array  # (size, size, 3) of uint8: red to the right and green up, as in OpenGL and glTF
    roughness: Array  # (size, size) of uint8


def baked_maps(words: Array, planes: Planes, size: int, relief: float, progress: Progress) -> NoiseMaps:
    """`relief` is in repeats."""
    color, normal = np.empty((size, size, 3), np.uint8), np.empty((size, size, 3), np.uint8)
    height, roughness = np.empty((size, size), np.uint16), np.empty((size, size), np.uint8)
    centers = (np.arange(size) + 0.5) / size
    nudges, width = (_FOUR_SAMPLES / size, 0.5 / size) if size <= _LARGEST_SAMPLED else (np.zeros((1, 2)), 1 / size)
    srgb = np.rint(255 * linear_to_srgb(np.arange(WHITE + 1) / WHITE)).astype(np.uint8)

    def paint(span: tuple[int, int]) -> None:
        rows = slice(*span)
        uv = np.reshape(np.meshgrid(centers, centers[rows]), (2, -1))
        samples = [evaluate(words, uv + nudge[:, None], width, planes, uv) for nudge in nudges]
        texels = np.mean(samples, axis=0).reshape(5, -1, size)
        deep = np.rint(texels[:4] * WHITE).astype(np.uint16)
        color[rows], height[rows] = np.moveaxis(srgb[deep[:3]], 0, -1), deep[3]
        roughness[rows] = np.rint(texels[4] * 255)
        progress(span[1] / size)

    def shade(span: tuple[int, int]) -> None:
        rises = height[np.arange(span[0] - 1, span[1] + 1) % size] * np.float32(relief * size / 2 / WHITE)
        right, up = np.roll(rises[1:-1], 1, 1) - np.roll(rises[1:-1], -1, 1), rises[2:] - rises[:-2]
        scale = 127.5 / np.sqrt(right * right + up * up + 1)
        for channel, part in enumerate((right * scale, up * scale, scale)):
            normal[slice(*span), :, channel] = np.rint(part + 127.5)

    strips = ranges(size, max(_STRIP_TEXELS // size, 1))
    parallel_map(paint, strips)
    parallel_map(shade, strips)
    return NoiseMaps(color, height, normal, roughness)
