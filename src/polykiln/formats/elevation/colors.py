"""Heights in three channels of 8 bits, which are held as one number: red, green, then blue."""

from collections.abc import Callable

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError

# Tile cutters pad with black or white. Terrain-RGB's first metre is -9999 and below, which mark voids too.
_WHITE = 0xFFFFFF
DECODERS: dict[str, Callable[[Array], Array]] = {
    "terrain-rgb": lambda packed: (_between(packed, 10) - 100_000) / 10,
    "terrarium": lambda packed: _between(packed, 0) / 256 - 32_768,
    "grey": lambda packed: np.floor(packed / np.float32(65_536)),
}
_EARTH = -11_100, 9000  # in metres
# Terrarium's red counts 256 m, so it seldom changes from a pixel to the next, and green then wraps round.
_MOST_RED_WITHOUT_WRAP = 0.5


def _between(packed: Array, lowest: int) -> Array:
    return np.where((packed > lowest) & (packed < _WHITE), packed, np.float32(np.nan))


def color_encoding(patches: Array, is_tinted: bool) -> str:
    """From (count, rows, columns) of packed pixels, and whether any pixel of the whole is far from grey."""
    if not is_tinted:
        return "grey"
    for name in ("terrain-rgb", "terrarium"):
        heights = DECODERS[name](patches)
        known = heights[~np.isnan(heights)]
        if known.size and np.mean((known > _EARTH[0]) & (known < _EARTH[1])) < 0.98:
            continue
        if name == "terrain-rgb" or _carries(patches):
            return name
    raise PolykilnError(
        "it is in colour, but is neither Terrain-RGB nor Terrarium. Use the heights that it pictures, "
        "or give --encoding grey to take its red channel."
    )


def _carries(patches: Array) -> bool:
    """Whether green falls where red rises, as digits do. In a picture they rise together."""
    red, green = np.diff(patches // 65_536), np.diff(patches // 256 % 256)
    changes = np.abs(red) > 0
    return not changes.any() or np.mean(red[changes] * green[changes] >= 0) < _MOST_RED_WITHOUT_WRAP
