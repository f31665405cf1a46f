"""Sorts of 64-bit keys that are not negative.

NumPy's sort uses one core, and on some processors its vector code is three times slower than a radix sort.
"""

from itertools import pairwise

import numpy as np

from polykiln.core.arrays import I64_1D, I64_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import parallel_map, ranges, run_ranges

# The counters for a digit of this size stay in the first-level cache.
_DIGIT_BITS = 11
_KEYS_PER_TASK = 262_144
# Runs up to this length are left to an insertion sort.
_SHORT_RUN = 12


def sorted_keys(keys: I64_1D) -> I64_1D:
    """A radix sort from the highest digit down, on all cores. `keys` is overwritten."""
    result = np.empty_like(keys)
    counts = np.zeros((len(ranges(len(keys), _KEYS_PER_TASK)), 1 << _DIGIT_BITS), np.int64)
    run_ranges(_deal_top_digit, len(keys), keys, counts, result[:0], grain=_KEYS_PER_TASK)
    edges = np.r_[0, np.cumsum(counts.sum(axis=0))]
    cursors = np.cumsum(counts, axis=0) - counts + edges[:-1]
    run_ranges(_deal_top_digit, len(keys), keys, cursors, result, grain=_KEYS_PER_TASK)

    def finish(buckets: Array) -> None:
        waiting = np.empty((len(buckets) + (buckets[-1] - buckets[0]) // _SHORT_RUN, 2), np.int64)
        waiting[: len(buckets) - 1] = np.c_[buckets[:-1], buckets[1:]]
        _sort_runs(result, keys, waiting, len(buckets) - 1, np.empty(1 << _DIGIT_BITS, np.int64))

    cuts = [0, *(np.flatnonzero(np.diff(edges[:-1] // (_KEYS_PER_TASK // 4))) + 1), len(edges) - 1]
    parallel_map(finish, [edges[first : last + 1] for first, last in pairwise(cuts)])
    return result


@inline
def sort_prefix(keys: Array, count: int) -> None:
    """For kernels, Shell's sort: an insertion sort for the usual handful of keys, and still quick for a million."""
    gap = 1
    while gap * 12 < count:
        gap = gap * 9 // 4 + 1
    while gap > 0:
        for index in range(gap, count):
            key, slot = keys[np.uint64(index)], index
            while slot >= gap and keys[np.uint64(slot - gap)] > key:
                keys[np.uint64(slot)] = keys[np.uint64(slot - gap)]
                slot -= gap
            keys[np.uint64(slot)] = key
        gap = gap * 4 // 9


@kernel
def _deal_top_digit(start: int, stop: int, keys: I64_1D, cursors: I64_2D, result: I64_1D) -> None:
    """Count each digit and, if there is a `result`, place the keys."""
    mine = cursors[start // _KEYS_PER_TASK]
    for key in keys[start:stop]:
        digit = np.uint64(key >> 63 - _DIGIT_BITS)
        if len(result):
            result[np.uint64(mine[digit])] = key
        mine[digit] += 1


@kernel
def _sort_runs(keys: I64_1D, spare: I64_1D, waiting: I64_2D, pending: int, cursors: I64_1D) -> None:
    whole = keys[waiting[0, 0] : waiting[pending - 1, 1]]
    while pending > 0:
        pending -= 1
        start, stop = waiting[pending, 0], waiting[pending, 1]
        run, copy, differing = keys[start:stop], spare[start:stop], 0
        for index in range(len(run)):
            copy[index] = run[index]
            differing |= run[index] ^ run[0]
        if differing == 0:
            continue
        digits, shift = 2, 0
        while digits < min(len(run), len(cursors)):
            digits *= 2
        while differing >> shift >= digits:
            shift += 1
        for digit in range(digits):
            cursors[digit] = 0
        for key in copy:
            cursors[np.uint64(key >> shift & digits - 1)] += 1
        total = 0
        for digit in range(digits):
            count, cursors[digit] = cursors[digit], total
            if count > _SHORT_RUN:
                waiting[pending, 0], waiting[pending, 1] = start + total, start + total + count
                pending += 1
            total += count
        for key in copy:
            bucket = np.uint64(key >> shift & digits - 1)
            run[np.uint64(cursors[bucket])] = key
            cursors[bucket] += 1
    for index in range(1, len(whole)):
        key, slot = whole[index], index
        while slot > 0 and whole[np.uint64(slot - 1)] > key:
            whole[np.uint64(slot)] = whole[np.uint64(slot - 1)]
            slot -= 1
        whole[np.uint64(slot)] = key
