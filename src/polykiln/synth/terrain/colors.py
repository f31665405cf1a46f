"""The colour of a layer from afar."""

import functools

import numpy as np

from polykiln.core.terrain import GroundLayer
from polykiln.formats.images import decode_image
from polykiln.geometry.color import srgb_to_linear


@functools.lru_cache(64)
def mean_color(layer: GroundLayer) -> tuple[float, float, float]:
    """Linear RGB."""
    pixels = decode_image(layer.color)
    levels = np.linspace(0, 1, np.iinfo(pixels.dtype).max + 1, dtype=np.float32)
    linear = srgb_to_linear(levels)
    channels = range(3) if pixels.shape[2] > 2 else (0, 0, 0)
    red, green, blue = (float(linear[pixels[:, :, channel]].mean(dtype=np.float64)) for channel in channels)
    return red, green, blue
