"""Grouping and renumbering of millions of items, on all cores."""

from collections.abc import Callable

import numpy as np

from polykiln.core.arrays import I32_1D, I32_2D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import parallel_map, ranges, run_ranges, thread_count
from polykiln.geometry.sorting import sorted_keys

# Below this many items, a second thread costs more than it saves.
_ITEMS_PER_THREAD = 400_000
# NumPy's temporaries for this many rows stay in the cache.
_ROWS_PER_TASK = 65_536
# An odd number with well-mixed bits: 2**64 over the golden ratio, as a signed word.
_MIXER = -7046029254386353131
_POSITIVE_BITS = 2**63 - 1
_NEGATIVE_ZERO_BITS = -(2**31)


def group_sums(labels: Array, rows: Array, count: int = 0) -> Array:
    """The sum of each label's rows, in float64, for at least `count` labels."""
    return np.stack([np.bincount(labels, column, count) for column in rows.T], axis=1)


def group_by_key(keys: I32_1D, key_count: int) -> tuple[I32_1D, I32_1D]:
    """`items[starts[key] : starts[key + 1]]` are the places where `keys` holds `key`, in rising order."""
    # Each thread reads all keys and handles its own span of them, so the cut does not show in the result.
    threads = min(thread_count(), len(keys) // _ITEMS_PER_THREAD + 1)
    grain = key_count // threads + 1
    cursors = np.zeros(key_count + 2, np.int32)
    items = np.empty(len(keys), np.int32)
    run_ranges(_deal, key_count, keys, cursors[2:], items[:0], grain=grain)
    np.cumsum(cursors, out=cursors)
    run_ranges(_deal, key_count, keys, cursors[1:], items, grain=grain)
    return cursors[:-1], items


def first_equal_rows(rows: Array, groups: I32_1D | None = None) -> I32_1D:
    """For each row of float32 or int32, the first row of its group that equals it. Minus zero equals zero."""
    words = np.ascontiguousarray(rows).view(np.int32)
    groups = np.zeros(0, np.int32) if groups is None else groups
    index_bits = len(rows).bit_length()
    keys = np.empty(len(rows), np.int64)
    run_ranges(_hash_rows, len(rows), words, groups, index_bits, keys)
    keys = sorted_keys(keys)
    firsts = np.empty(len(rows), np.int32)
    run_ranges(_match_rows, len(rows), words, groups, index_bits, keys, firsts)
    return firsts


def number_firsts(firsts: I32_1D) -> I32_1D:
    """Renumber `firsts` in place as 0, 1, 2..., and return the items that are their own first."""
    kept = rows_where(lambda some, items: some == items, firsts, numbers_below(len(firsts)))
    if len(kept) < len(firsts):
        take_rows(places_of(kept, len(firsts)), firsts, out=firsts)
    return kept


def numbers_below(count: int) -> I32_1D:
    numbers = np.empty(count, np.int32)
    parallel_map(
        lambda span: np.copyto(numbers[slice(*span)], np.arange(*span, dtype=np.int32)), ranges(count, _ROWS_PER_TASK)
    )
    return numbers


def places_of(chosen: I32_1D, count: int) -> I32_1D:
    """For each of `count` items, where it is in `chosen`; 0 if it is not."""
    places = np.zeros(count, np.int32)
    parallel_map(
        lambda span: places.put(chosen[slice(*span)], np.arange(*span, dtype=np.int32)),
        ranges(len(chosen), _ROWS_PER_TASK),
    )
    return places


def rows_where(test: Callable[..., Array], *arrays: Array) -> I32_1D:
    """The rows that pass, found on all cores. `test` takes a slice of each array."""

    def search(span: tuple[int, int]) -> Array:
        return np.flatnonzero(test(*(rows[slice(*span)] for rows in arrays))).astype(np.int32) + span[0]

    found = parallel_map(search, ranges(len(arrays[0]), _ROWS_PER_TASK))
    starts = np.cumsum([0, *map(len, found)])
    joined = np.empty(starts[-1], np.int32)
    parallel_map(lambda task: np.copyto(joined[starts[task] : starts[task + 1]], found[task]), range(len(found)))
    return joined


def take_rows(values: Array, indices: Array, *, out: Array | None = None) -> Array:
    """`values[indices]`, on all cores and without a 64-bit copy of the indices. `out` may be `indices`."""
    taken = np.empty(indices.shape + values.shape[1:], values.dtype) if out is None else out

    def take(span: tuple[int, int]) -> None:
        np.take(values, indices[slice(*span)].astype(np.intp), axis=0, out=taken[slice(*span)], mode="wrap")

    parallel_map(take, ranges(len(indices), 32_768))
    return taken


@kernel
def _deal(start: int, stop: int, keys: I32_1D, cursors: I32_1D, items: I32_1D) -> None:
    """Count the keys in a span and, if there are `items`, place them."""
    placing = len(items) > 0
    for item in range(len(keys)):
        key = keys[item]
        if np.uint64(key - start) < np.uint64(stop - start):
            slot = cursors[np.uint32(key)]
            cursors[np.uint32(key)] = slot + 1
            if placing:
                items[np.uint32(slot)] = item


@inline
def _word(words: Array, row: int, column: int) -> int:
    word: int = words[row, column]
    return 0 if word == _NEGATIVE_ZERO_BITS else word


@kernel
def _hash_rows(start: int, stop: int, words: I32_2D, groups: I32_1D, index_bits: int, keys: I64_1D) -> None:
    for row in range(start, stop):
        mixed = (groups[row] if len(groups) else 0) * _MIXER
        for column in range(words.shape[1]):
            mixed = ((mixed ^ (mixed >> 29)) + _word(words, row, column)) * _MIXER
        keys[row] = (mixed >> 1 & _POSITIVE_BITS) >> index_bits << index_bits | row


@kernel
def _match_rows(
    start: int, stop: int, words: I32_2D, groups: I32_1D, index_bits: int, keys: I64_1D, firsts: I32_1D
) -> None:
    """Resolve every run of equal hashes that begins in the span."""
    index_mask = (1 << index_bits) - 1
    for run in range(start, stop):
        hashed = keys[run] >> index_bits
        if run > 0 and keys[run - 1] >> index_bits == hashed:
            continue
        member = run
        while member < len(keys) and keys[member] >> index_bits == hashed:
            row = first = keys[member] & index_mask
            for earlier in range(run, member):
                other = keys[earlier] & index_mask
                equal = len(groups) == 0 or groups[row] == groups[other]
                for column in range(words.shape[1]):
                    equal &= _word(words, row, column) == _word(words, other, column)
                if equal:
                    first = other
                    break
            firsts[row] = first
            member += 1
