"""How much each page is needed (Sander and Mitchell 2005). A page's urgency is the coarsening that would close it."""

from enum import IntEnum

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, I32_1D, Array
from polykiln.core.kernels import kernel
from polykiln.runtime.streaming.stock import Stock


class Rank(IntEnum):
    UNNEEDED = 0
    NEEDED_SOON = 1  # belongs in RAM
    ALMOST_ACTIVE = 2  # belongs in GPU memory, where there is room
    ACTIVE = 3


# The least urgency of each rank but the lowest, as a share of the coarsening. A page that would be active if it
# were not hidden, or out of view, reaches the second.
_THRESHOLDS = (0.25, 0.4, 1.0)


def spread(stock: Stock, asked: F32_1D, is_damaged: BOOL_1D) -> F32_1D:
    """No page is more urgent than its parents, and nothing is gained by one that is damaged, or lies below one."""
    urgency = np.empty(len(asked), np.float32)
    _spread(asked, stock.parent_starts, stock.parents, is_damaged.copy(), urgency)
    return urgency


def ranks_of(urgency: F32_1D, coarsening: float) -> Array:
    ranks = np.zeros(len(urgency), np.int8)
    for threshold in _THRESHOLDS:
        ranks += urgency >= np.float32(threshold * coarsening)
    return ranks


def most_urgent_first(pages: Array, urgency: F32_1D) -> Array:
    """Parents come before their children."""
    # One plain sort of both as integers is several times faster than a stable sort of floats.
    keys = (~urgency[pages].view(np.uint32)).astype(np.uint64) << np.uint64(32) | pages.astype(np.uint64)
    return np.sort(keys).astype(np.uint32).astype(np.int64)


def first_to_leave(pages: Array, ranks: Array, last_used: Array, urgency: F32_1D) -> Array:
    """Children come before their parents, since no key of a parent's is less than its child's."""
    ordered: Array = pages[np.lexsort((-pages, urgency[pages], last_used[pages], ranks[pages]))]
    return ordered


@kernel
def _spread(asked: F32_1D, starts: I32_1D, parents: I32_1D, is_cut_off: BOOL_1D, urgency: F32_1D) -> None:
    for page in range(len(asked)):
        for at in range(starts[page], starts[page + 1]):
            is_cut_off[page] |= is_cut_off[parents[at]]
        urgency[page] = asked[page] if asked[page] > 0 and not is_cut_off[page] else 0
    for page in range(len(asked) - 1, -1, -1):
        for at in range(starts[page], starts[page + 1]):
            urgency[parents[at]] = max(urgency[parents[at]], urgency[page])
