"""All that ranking and caching know of a kind of page."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, I32_1D, I64_1D, U32_1D

ABSENT = -1


class Source(NamedTuple):
    # From any thread: no more words than the page's size. It raises `PolykilnError` for one that is damaged.
    # It must not hold its store: the loader lets go of it last, and that cycle would keep the store's GPU memory.
    read: Callable[[int], U32_1D]
    consequence: str  # of a damaged page, as a sentence


class Stock(NamedTuple):
    """Every page comes after its parents, which are the pages that it cannot be used without."""

    sizes: I64_1D  # in words of four bytes
    parent_starts: I32_1D  # one more than there are pages
    parents: I32_1D
    is_pinned: BOOL_1D  # loaded first, and never evicted. A pinned page's parents are pinned
    room: int  # in GPU memory, for all of them
    source: Source | None  # None where the GPU makes them

    @staticmethod
    def without_parents(is_pinned: BOOL_1D, size: int, room: int, source: Source | None) -> "Stock":
        count = len(is_pinned)
        return Stock(
            np.full(count, size, np.int64),
            np.zeros(count + 1, np.int32),
            np.zeros(0, np.int32),
            is_pinned,
            room,
            source,
        )
