"""Disjoint sets that all cores join at once. A set's root is its lowest item, whatever the order of the joins."""

from typing import Any

import numpy as np

from polykiln.core.arrays import I32_1D, I32_2D, Array
from polykiln.core.kernels import inline, intrinsic, kernel
from polykiln.core.parallel import run_ranges
from polykiln.geometry.grouping import numbers_below


def lowest_connected(links: I32_2D, count: int) -> I32_1D:
    """For each of `count` items, the lowest one that it is joined to, where each row of `links` joins its items."""
    parents = numbers_below(count)
    run_ranges(_join_rows, len(links), links, parents)
    return point_at_roots(parents)


def point_at_roots(parents: I32_1D) -> I32_1D:
    """In place, once all joins are done."""
    run_ranges(_point_at_roots, len(parents), parents)
    return parents


@inline
def find_root(parents: Array, item: int) -> int:
    parent = np.int64(parents[np.uint64(item)])
    while parent != item:
        above = np.int64(parents[np.uint64(parent)])
        # A write that changes nothing would still take the cache line from the other cores.
        if above != parent:
            parents[np.uint64(item)] = above
        item, parent = parent, above  # type: ignore[assignment]
    return item


@inline
def join_sets(parents: Array, first: int, second: int) -> None:
    """For sets that no other thread touches."""
    first, second = find_root(parents, first + 0), find_root(parents, second + 0)
    parents[max(first, second)] = min(first, second)


@inline
def join_shared_sets(parents: Array, first: int, second: int) -> None:
    """Only a root is ever linked, and only while it still is one."""
    low, high = first + 0, second + 0
    while True:
        one, other = find_root(parents, low), find_root(parents, high)
        low, high = min(one, other), max(one, other)
        if low == high or _swap_if_equal(np.int64(parents.ctypes.data) + 4 * high, np.int32(high), np.int32(low)):
            return


@intrinsic
def _swap_if_equal(typing_context: Any, address: Any, expected: Any, wanted: Any) -> Any:
    """An atomic compare-and-swap of an int32."""
    from llvmlite import ir
    from numba import types

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = builder.inttoptr(values[0], ir.IntType(32).as_pointer())
        return builder.extract_value(builder.cmpxchg(pointer, values[1], values[2], "seq_cst"), 1)

    return types.boolean(types.int64, types.int32, types.int32), emit


@kernel
def _join_rows(start: int, stop: int, links: I32_2D, parents: I32_1D) -> None:
    for row in range(start, stop):
        for column in range(1, links.shape[1]):
            join_shared_sets(parents, links[row, 0], links[row, column])


@kernel
def _point_at_roots(start: int, stop: int, parents: I32_1D) -> None:
    # Not `find_root`, whose short cuts could overwrite what another thread has finished.
    for item in range(start, stop):
        root = parents[np.uint64(item)]
        while parents[np.uint32(root)] != root:
            root = parents[np.uint32(root)]
        parents[np.uint64(item)] = root
