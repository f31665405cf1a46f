"""Where the cut round each kind of patch may run, in a square of a tile's size with the patch's middle at its own.

A tile is three layers: the four corners' patches, a patch on each edge that depends on that edge's two corners, and a
middle of its own. What tiles share is what repeats, so cuts are drawn outwards, to leave little of the lower layers.
"""

import functools
from typing import Literal

import numpy as np

from polykiln.core.arrays import F32_2D

Kind = Literal["corner", "top", "left", "middle"]
# In halves of a tile, down and across: where the tiles that show a patch begin, from the start of its square.
TILE_STARTS: dict[Kind, tuple[tuple[int, int], ...]] = {
    "corner": ((-1, -1), (-1, 1), (1, -1), (1, 1)),
    "top": ((-1, 0), (1, 0)),
    "left": ((0, -1), (0, 1)),
    "middle": ((0, 0),),
}
# So far from an edge, a tile depends on that edge alone, and from a corner on that corner. Filters may reach as far.
MARGIN = 1 / 32
# Further than this from the edges, a tile is all its own middle.
_DEEPEST = 0.3
# An edge's patch hides the line where two corners' patches meet, by so much to each side.
_SPINE = 0.05
# Within about this much of the margin, a cut costs more.
_SHUNNED = 0.02
_FEATHER_CELLS = 2


@functools.cache
def tolls_of(kind: Kind, cells: int) -> F32_2D:
    """What the error in each cell is multiplied by. It is infinite where no cut may pass."""
    if kind == "left":
        return np.ascontiguousarray(tolls_of("top", cells).T)
    y, x = np.abs((np.indices((cells, cells)) + 0.5) / cells - 0.5)
    feather, reach = _FEATHER_CELLS / cells, np.maximum(x, y)
    is_open = reach < 0.5 - MARGIN - feather
    if kind == "middle":
        is_open &= reach > 0.5 - _DEEPEST + feather
        # Cuts that hugged the margin would be straight, and in line from tile to tile.
        tolls = (0.5 / reach) ** 2.5 * (1 + 0.7 * np.exp(np.minimum(reach - 0.5 + MARGIN + feather, 0) / _SHUNNED))
    else:
        # Each edge keeps to its own triangle of the tile, until it is under the middle.
        is_hidden = y > _DEEPEST
        is_open &= is_hidden | ((x + y < 0.5 - feather) & (x > _SPINE))
        tolls = np.where(is_hidden, 0.02, np.exp(-4 * y) * np.sqrt(0.5 / (x + y)))
    return np.where(is_open, tolls, np.inf).astype(np.float32)


@functools.cache
def band_of(kind: Kind, cells: int) -> F32_2D:
    """Where a patch should match what it is laid on, as weights that sum to 1."""
    if kind == "corner":
        return np.full((cells, cells), 1 / cells**2, np.float32)
    tolls = tolls_of(kind, cells)
    weights = 1 / tolls if kind == "middle" else np.where(np.isinf(tolls), 0, tolls)
    return np.asarray(weights / weights.sum(), np.float32)


@functools.cache
def showing_of(kind: Kind, cells: int) -> F32_2D:
    """How likely each cell of a patch is to show in the end, as weights that sum to 1."""
    down, across = {"corner": (0.09, 0.09), "top": (0.08, 0.22), "left": (0.22, 0.08), "middle": (0.3, 0.3)}[kind]
    y, x = (np.indices((cells, cells)) + 0.5) / cells - 0.5
    weights = np.exp(-((y / down) ** 2 + (x / across) ** 2) / 2)
    return np.asarray(weights / weights.sum(), np.float32)
