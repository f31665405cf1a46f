"""All that ranking and caching know of a kind of page."""

from collections.abc import Callable
from typing import NamedTuple

from polykiln.core.arrays import BOOL_1D, I32_1D, I64_1D, U32_1D

ABSENT = -1


class Stock(NamedTuple):
    """Every page comes after its parents. Sizes are in words of four bytes."""

    sizes: I64_1D
    parent_starts: I32_1D  # one more than there are pages
    parents: I32_1D
    is_pinned: BOOL_1D  # loaded first, and never evicted. A pinned page's parents are pinned
    room: int  # in GPU memory, for all of them
    # From any thread: no more words than its size. It raises `PolykilnError` for a page that is damaged.
    read: Callable[[int], U32_1D]
    consequence: str  # of a damaged page, as a sentence
