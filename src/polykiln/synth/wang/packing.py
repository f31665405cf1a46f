"""Where each tile lies in an atlas whose own neighbours are legal, and which wraps.

A tile is known by the colours of its four corners (Lagae and Dutre 2006). The atlas is a torus of colours in which
every square of four occurs: once, or with 8 columns, four times with other middles.
"""

import numpy as np

from polykiln.core.arrays import Array

COLUMNS = 4, 8, 16
# The low bit of the colour at each corner. Each of the 16 squares of four bits occurs once.
_TORUS = np.array([[1, 1, 1, 0], [1, 1, 0, 1], [0, 1, 0, 0], [1, 0, 0, 0]])
# The high bit is this cycle, read by column on the even squares of a chessboard and by row on the odd ones, so that one
# diagonal of a tile tells its column and the other its row. Each pair of bits occurs once at each place modulo 4.
_CYCLE = np.array([1, 1, 1, 1, 0, 1, 0, 1, 1, 0, 1, 0, 0, 0, 0, 0])


def color_count(columns: int) -> int:
    return 4 if columns == 16 else 2


def corner_colors(columns: int) -> Array:
    """(columns, columns, 4): of each tile, at its top left, top right, bottom left and bottom right."""
    row, column = np.indices((columns, columns))
    colors = _TORUS[row % 4, column % 4]
    if color_count(columns) == 4:
        colors = colors + 2 * _CYCLE[np.where((row + column) % 2, row, column)]
    return np.stack([np.roll(colors, (-down, -right), (0, 1)) for down in (0, 1) for right in (0, 1)], axis=-1)


def _table(keys: Array, entries: Array) -> int:
    """Sixteen entries of two bits."""
    return int((entries << 2 * keys).sum())


_SQUARES, _PLACES = (corner_colors(4) << np.arange(4)).sum(axis=-1).ravel(), np.arange(16)
# The inverses of the torus and the cycle, which are all that a shader needs.
TABLES = {
    "WANG_COLUMNS": _table(_SQUARES, _PLACES % 4),
    "WANG_ROWS": _table(_SQUARES, _PLACES // 4),
    "WANG_BLOCKS": _table(4 * (_PLACES % 4) + _CYCLE + 2 * np.roll(_CYCLE, -1), _PLACES // 4),
}
