"""What the stages share for maps with a value for each pixel."""

import numpy as np
from scipy import ndimage

from polykiln.core.arrays import Array


def pixel_points(shape: tuple[int, ...]) -> Array:
    return (np.arange(shape[1]) + 1j * np.arange(shape[0])[:, None]).astype(np.complex64)


def at(field: Array, points: Array, mode: str = "nearest") -> Array:
    """Bilinear. `mode` is SciPy's, for points outside."""
    values: Array = ndimage.map_coordinates(field, [points.imag, points.real], order=1, mode=mode)
    return values


def blurred(field: Array, sigma: float) -> Array:
    """Nearly Gaussian, over the first two axes, in a time that does not grow with `sigma`."""
    if sigma < 3:
        field = ndimage.gaussian_filter(field, sigma, axes=(0, 1))
    else:
        for _ in range(3):
            field = ndimage.uniform_filter(field, 2 * round(sigma - 0.5) + 1, axes=(0, 1))
    return field


def unit(vectors: Array) -> Array:
    directions: Array = vectors / np.maximum(np.abs(vectors), 1e-9)
    return directions


def span_of(shape: tuple[int, ...]) -> float:
    """The side of a square of the picture's area. Sizes are shares of it, so that resolution changes nothing."""
    return float(np.sqrt(shape[0] * shape[1]))
