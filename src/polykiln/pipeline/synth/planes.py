"""Brings maps that are read together to one depth and size."""

import numpy as np
import PIL.Image

from polykiln.core.arrays import Array


def as_bytes(pixels: Array) -> Array:
    return (pixels >> 8 * (pixels.itemsize - 1)).astype(np.uint8)


def resized(pixels: Array, width: int, height: int) -> Array:
    """Of bytes. By planes, or Pillow would premultiply alpha."""
    if pixels.shape[:2] == (height, width):
        return pixels
    planes = (PIL.Image.fromarray(plane) for plane in np.moveaxis(pixels, 2, 0))
    return np.dstack([np.asarray(plane.resize((width, height), PIL.Image.Resampling.BILINEAR)) for plane in planes])
