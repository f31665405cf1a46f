"""Lists of what touches each square of a lattice, in a hashed table that the CPU and the GPU read alike."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import I32_1D, I64_2D, Array
from polykiln.core.kernels import inline


class Bins(NamedTuple):
    """Squares that share a bucket share its list, so an entry is only a candidate."""

    bits: int  # a square is 2 to this power steps a side
    starts: I32_1D  # one more than there are buckets, which are a power of two
    entries: I32_1D


def square_key(column: Array, row: Array, bits: int) -> Array:
    """As `square_key` in marks.wgsl."""
    key = (column * 0x2545F491 + row * 0x1B873593 + bits * 0x3C6EF372) & 0xFFFFFFFF
    key = ((key ^ (key >> 15)) * 0x2C1B3C6D) & 0xFFFFFFFF
    return key ^ (key >> 13)  # type: ignore[no-any-return]


_square_key = inline(square_key)


@inline
def bucket_of(bins: Bins, x_steps: float, z_steps: float) -> int:
    key = _square_key(np.int64(np.floor(x_steps)) >> bins.bits, np.int64(np.floor(z_steps)) >> bins.bits, bins.bits)  # type: ignore[arg-type]
    return key & (len(bins.starts) - 2)  # type: ignore[return-value]


def square_count(boxes: I64_2D, bits: int) -> int:
    """A box is its least x and z, then its greatest, in steps."""
    return int(((boxes[:, 2:] >> bits) - (boxes[:, :2] >> bits) + 1).prod(axis=1).sum())


def squares_under(boxes: I64_2D, bits: int) -> tuple[Array, Array, Array]:
    """For each square that a box touches: that box's number, and the square's column and row."""
    lows = boxes[:, :2] >> bits
    spans = (boxes[:, 2:] >> bits) - lows + 1
    counts = spans.prod(axis=1)
    owners = np.repeat(np.arange(len(boxes)), counts)
    rows, columns = np.divmod(np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners], spans[owners, 0])
    return owners, lows[owners, 0] + columns, lows[owners, 1] + rows


def binned(keys: Array, entries: Array, bits: int) -> Bins:
    """A bucket lists each entry once, in rising order."""
    bucket_count = 1 << len(keys).bit_length()
    pairs = np.unique((keys & bucket_count - 1) << 32 | entries)
    starts = np.searchsorted(pairs >> 32, np.arange(bucket_count + 1))
    return Bins(bits, starts.astype(np.int32), (pairs & 0xFFFFFFFF).astype(np.int32))
