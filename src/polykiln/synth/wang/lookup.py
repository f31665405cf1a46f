"""Which tile lies in each cell of the plane. `lookup.wgsl` is its twin.

An arrangement is 32 bits. The low two are 1, 2 or 3, for an atlas of 4, 8 or 16 columns, and the rest are the seed.
So none is 0.
"""

from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.synth.noise.lattice import LATTICE_CONSTANTS, stirred
from polykiln.synth.noise.shaders import PLANE_SHADERS
from polykiln.synth.wang.packing import COLUMNS, TABLES, color_count, corner_colors

WANG_SHADERS = *PLANE_SHADERS, TABLES, Path(__file__).parent / "lookup.wgsl"


def arrangement_of(columns: int, seed: int) -> int:
    return (seed << 2 | COLUMNS.index(columns) + 1) & 0xFFFF_FFFF


def columns_of(arrangement: int) -> int:
    return 2 << (arrangement & 3)


def wang_tile(x: Array, y: Array, arrangement: int) -> tuple[Array, Array]:
    """The column and the row in the atlas, for arrays of cells."""
    columns = columns_of(arrangement)
    count = color_count(columns)
    bits = [_bits(x + right, y + down, arrangement) for down in (0, 1) for right in (0, 1)]
    distinct = count * count
    places = np.argsort(corner_colors(distinct).reshape(-1, 4) @ count ** np.arange(4))
    row, column = np.divmod(places[sum(each % count * count**corner for corner, each in enumerate(bits))], distinct)
    if columns > distinct:
        return column + (bits[0] & 4), row + (bits[0] >> 1 & 4)
    return column, row


def field_of(atlas: Array, arrangement: int, rows: int, columns: int) -> Array:
    """So many tiles of the plane, from its origin. The atlas may be a mip."""
    count = columns_of(arrangement)
    side = len(atlas) // count
    y, x = np.indices((rows, columns))
    column, row = wang_tile(x, y, arrangement)
    tiles = atlas.reshape(count, side, count, side, -1)[row, :, column]
    return np.asarray(tiles.swapaxes(1, 2).reshape(rows * side, columns * side, *atlas.shape[2:]))


def _bits(x: Array, y: Array, key: int) -> Array:
    mixed = (x * LATTICE_CONSTANTS["LATTICE_X"] + y * LATTICE_CONSTANTS["LATTICE_Y"]).astype(np.uint32)
    return np.asarray(stirred(mixed ^ np.uint32(key)), np.int64)
