"""The squares that must be split, while a cave is open, for the ground to have every vertex of its rim."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.terrain import BLOCK_CELLS, ROOT_BITS, Cave, Grid, Terrain
from polykiln.runtime.terrain.meshing.ways import Way


def rim_words(terrain: Terrain, way: Way) -> Array:
    """Four for each: a `Split`, and its cave's number."""
    rows = [np.zeros((0, 4), np.int64)]
    for number, cave in enumerate(terrain.caves):
        # A quadtree's split halves the spacing. A bisection's first adds only the middles of the cells.
        bits = min(cave.rim_bits + BLOCK_CELLS.bit_length() - 1 + way.stride - 1, ROOT_BITS)
        squares = _squares_on_rim(terrain.grid, cave, bits)
        rows.append(np.column_stack([2 * squares + 1, np.tile([2 * (ROOT_BITS - bits), number], (len(squares), 1))]))
    return np.concatenate(rows).astype(np.int32).view(np.uint32)


def _squares_on_rim(grid: Grid, cave: Cave, bits: int) -> Array:
    """On both sides of it, where it runs between them."""
    top, left, rows, columns = cave.window
    low, high = np.array([[left, top], [left + columns - 1, top + rows - 1]]) << grid.cell_bits
    spans = [np.arange(start - 1 >> bits, (end >> bits) + 1) for start, end in zip(low, high, strict=True)]
    ends = [np.array([start - 1, start, end - 1, end]) >> bits for start, end in zip(low, high, strict=True)]
    sides = (
        np.stack(np.meshgrid(*pair), axis=-1).reshape(-1, 2) for pair in ((spans[0], ends[1]), (ends[0], spans[1]))
    )
    return np.unique(np.concatenate([*sides]), axis=0)
