"""Strokes as words of the index pool, as marks.wgsl reads them.

Beside the strokes and their bins lies a pyramid of the squares that they touch, which tells a mesher where to refine.
"""

from typing import Literal

import numpy as np

from polykiln.core.arrays import U32_1D, Array
from polykiln.core.terrain import ROOT_BITS, Grid
from polykiln.geometry.terrain import strokes as columns
from polykiln.geometry.terrain.bins import Bins, binned, square_key, squares_under
from polykiln.geometry.terrain.strokes import Strokes
from polykiln.gpu.structs import Struct

Kind = Literal["roads", "craters", "tracks"]

# Each of the two hashed tables is its address and the mask of its buckets.
STROKE_TABLE = Struct("StrokeTable", bins="vec2u", squares="vec2u", bits="u32", count="u32", spare="vec2u")
SQUARE_WORDS = 5
# What a road's bank is taken to climb, for its width, and the error that a smooth step leaves between vertices.
BANK_RISE, STEP_ERROR = 0.5, 0.75
_FAR = 1e30


def stroke_words(grid: Grid, strokes: Strokes, kind: Kind, address: int) -> tuple[U32_1D, Array]:
    """The words, which are to lie at that address, and the row of `STROKE_TABLE` that finds them."""
    rows = strokes.rows.astype(np.float32).view(np.uint32)
    ends = strokes.rows[:, : columns.VALUE] / np.tile(grid.step_size, 2)
    rows[:, : columns.VALUE] = np.rint(ends).clip(-(2**30) + 1, 2**31 - 1).astype(np.int32).view(np.uint32)
    keys, squares = _squares(strokes, kind)
    square_bins = binned(keys, np.arange(len(keys)), 0)
    first_square = address + rows.size
    first_bin = first_square + squares.size
    own = _bin_words(strokes.bins, first_bin, address, columns.COLUMNS)
    others = _bin_words(square_bins, first_bin + len(own), first_square, SQUARE_WORDS)
    table = STROKE_TABLE.one(
        bins=(first_bin, len(strokes.bins.starts) - 2),
        squares=(first_bin + len(own), len(square_bins.starts) - 2),
        bits=strokes.bins.bits,
        count=len(rows),
    )
    return np.concatenate([rows.ravel(), squares.ravel(), own, others]), table


def _bin_words(bins: Bins, address: int, first_row: int, row_words: int) -> U32_1D:
    """Starts and entries are both addresses."""
    return np.concatenate([address + len(bins.starts) + bins.starts, first_row + row_words * bins.entries]).astype(
        np.uint32
    )


def _squares(strokes: Strokes, kind: Kind) -> tuple[Array, Array]:
    """For each that is wider than a bin: its key, then the depth, the curvature and the two ends of the heights."""
    rows = strokes.rows
    if kind == "tracks" or not len(rows):
        return np.zeros(0, np.int64), np.zeros((0, SQUARE_WORDS), np.uint32)
    values, banks = rows[:, columns.VALUE : columns.END_VALUE + 1], rows[:, columns.BANK : columns.END_BANK + 1]
    if kind == "roads":
        # A stroke's grade runs on for its own length past each end.
        rises = np.ptp(values, axis=1)
        depths, ends = BANK_RISE * banks.max(axis=1), [rises - values.min(axis=1), rises + values.max(axis=1)]
        curvatures = STEP_ERROR * BANK_RISE / banks.min(axis=1)
    else:
        depths, ends = np.abs(values[:, 0]), [np.full(len(rows), -_FAR)] * 2
        curvatures = STEP_ERROR * depths / banks[:, 0] ** 2
    measures, keys, found = np.column_stack([depths, curvatures, *ends]), [], []
    bits = strokes.bins.bits
    owners, across, down = squares_under(strokes.boxes, bits)
    measures = measures[owners]
    while bits < ROOT_BITS:
        bits += 1
        places, members = np.unique(down >> 1 << 32 | across >> 1, return_inverse=True)
        across, down, merged = places & 0xFFFFFFFF, places >> 32, np.full((len(places), 4), -_FAR)
        np.maximum.at(merged, members, measures)
        keys.append(square_key(across, down, bits))
        found.append(measures := merged)
    every = np.concatenate([np.zeros(0, np.int64), *keys])
    floats = np.concatenate([np.zeros((0, 4)), *found]) * [1, 1, -1, 1]
    return every, np.column_stack([every.astype(np.uint32), floats.astype(np.float32).view(np.uint32)])
