"""Numbers the distinct rows of a table in linear time, by hashing.

`first_equal_rows` sorts on all cores, which costs ten times as much for a few hundred rows. It also takes minus zero
for zero.
"""

import numpy as np

from polykiln.core.arrays import I32_1D, I32_2D, Array
from polykiln.core.kernels import kernel

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # in 64-bit fixed point: it spreads nearby keys furthest apart


def unique_rows(rows: Array) -> tuple[I32_1D, I32_1D]:
    """Where each distinct row of 32-bit values first appears, and every row's number in that order."""
    bits = max(len(rows) * 3 // 2, 1).bit_length()
    firsts, numbers = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    count = _number_rows(
        np.ascontiguousarray(rows).view(np.int32), np.zeros(1 << bits, np.int32), bits, firsts, numbers
    )
    return firsts[:count], numbers


@kernel
def _number_rows(rows: I32_2D, slots: I32_1D, bits: int, firsts: I32_1D, numbers: I32_1D) -> int:
    """A slot holds a row's index plus one."""
    count = 0
    for row in range(len(rows)):
        key = np.uint64(0)
        for column in range(rows.shape[1]):
            key = ((key >> np.uint64(29)) ^ key ^ np.uint64(np.uint32(rows[row, column]))) * _GOLDEN_RATIO
        slot = np.int64(key >> np.uint64(64 - bits))
        while slots[slot]:
            same = True
            for column in range(rows.shape[1]):
                same &= rows[row, column] == rows[slots[slot] - 1, column]
            if same:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot]:
            numbers[row] = numbers[slots[slot] - 1]
        else:
            slots[slot], firsts[count], numbers[row] = row + 1, row, count
            count += 1
    return count
