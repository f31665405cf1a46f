"""The sRGB transfer function, on values from 0 to 1."""

import numpy as np

from polykiln.core.arrays import Array


def srgb_to_linear(encoded: Array) -> Array:
    """Keeps the shape, and float32 stays float32."""
    curved = ((np.maximum(encoded, 0.0) + 0.055) / 1.055) ** 2.4
    return np.where(encoded <= 0.04045, encoded / 12.92, curved)


def linear_to_srgb(linear: Array) -> Array:
    """Keeps the shape, and float32 stays float32. Nothing is clipped."""
    curved = 1.055 * np.maximum(linear, 0.0) ** (1 / 2.4) - 0.055
    return np.where(linear <= 0.0031308, linear * 12.92, curved)
