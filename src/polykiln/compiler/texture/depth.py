"""Between stored pixels and floats from 0 to 1, a strip at a time so that no large map is ever held as floats."""

from collections.abc import Callable

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.parallel import parallel_map, ranges

_TEXELS_PER_STRIP = 1 << 16
# To nearest. A little over a half, as in the baker, so that a flat normal does not flicker between two values.
_ROUNDING = np.float32(0.505)


def as_floats(pixels: Array) -> Array:
    return pixels if pixels.dtype == np.float32 else pixels / np.float32(np.iinfo(pixels.dtype).max)


def rounded(values: Array, depth: np.dtype) -> Array:
    if depth == np.float32:
        return values.astype(np.float32, copy=False)
    stored: Array = (np.clip(values, 0, 1) * np.float32(np.iinfo(depth).max) + _ROUNDING).astype(depth)
    return stored


def in_strips(read: Callable[[slice], Array], shape: tuple[int, ...], depth: np.dtype) -> Array:
    """The image whose rows `read` gives as floats."""
    pixels = np.empty(shape, depth)

    def store(span: tuple[int, int]) -> None:
        pixels[slice(*span)] = rounded(read(slice(*span)), depth)

    parallel_map(store, ranges(shape[0], max(_TEXELS_PER_STRIP // shape[1], 1)))
    return pixels
