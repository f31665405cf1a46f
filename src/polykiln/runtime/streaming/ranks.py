"""How much each page is needed (Sander and Mitchell 2005). A page's urgency is the coarsening that would close it."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, I32_1D, I64_1D, U8_1D, Array
from polykiln.core.kernels import kernel
from polykiln.runtime.streaming.stock import Stock

# The second belongs in RAM, and the third in GPU memory where there is room.
UNNEEDED, NEEDED_SOON, ALMOST_ACTIVE, ACTIVE = range(4)
# The least urgency of each rank but the lowest, as a share of the coarsening. A page that would be active if it
# were not hidden, or out of view, reaches the second.
_THRESHOLDS = (0.25, 0.4, 1.0)
_LOW_BITS = (1 << 31) - 1


class Ranking(NamedTuple):
    urgency: F32_1D
    ranks: U8_1D
    order: I64_1D  # the pinned, then all that have any urgency, the most first. Parents come before their children


def ranking_of(stock: Stock, asked: F32_1D, coarsening: float, is_damaged: BOOL_1D) -> Ranking:
    """No page is more urgent than its parents, and nothing is gained by one that is damaged, or lies below one."""
    count = len(asked)
    urgency, ranks, keys = np.empty(count, np.float32), np.empty(count, np.uint8), np.empty(count, np.int64)
    family = stock.parent_starts, stock.parents, stock.is_pinned
    order = keys[: _rank(asked, *family, is_damaged.copy(), coarsening, urgency, ranks, keys)]
    order.sort()
    order &= _LOW_BITS
    return Ranking(urgency, ranks, order)


def first_to_leave(pages: Array, ranks: Array, last_used: Array, urgency: F32_1D) -> Array:
    """Children come before their parents, since no key of a parent's is less than its child's."""
    ordered: Array = pages[np.lexsort((-pages, urgency[pages], last_used[pages], ranks[pages]))]
    return ordered


@kernel
def _rank(
    asked: F32_1D,
    starts: I32_1D,
    parents: I32_1D,
    is_pinned: BOOL_1D,
    is_cut_off: BOOL_1D,
    coarsening: float,
    urgency: F32_1D,
    ranks: U8_1D,
    keys: I64_1D,
) -> int:
    """Returns how many keys it gives. One plain sort of those is several times faster than a stable one of floats."""
    for page in range(len(asked)):
        for at in range(starts[page], starts[page + 1]):
            is_cut_off[page] |= is_cut_off[parents[at]]
        urgency[page] = asked[page] if asked[page] > 0 and not is_cut_off[page] else 0
    count = 0
    for page in range(len(asked) - 1, -1, -1):
        ranks[page] = UNNEEDED
        if not (urgency[page] > 0 or is_pinned[page]):
            continue
        for at in range(starts[page], starts[page + 1]):
            urgency[parents[at]] = max(urgency[parents[at]], urgency[page])
        for threshold in _THRESHOLDS:
            ranks[page] += is_pinned[page] or urgency[page] >= np.float32(threshold * coarsening)
        calm = 0 if is_pinned[page] else _LOW_BITS - int(np.float32(urgency[page]).view(np.int32))
        keys[count], count = calm << 32 | page, count + 1
    return count
