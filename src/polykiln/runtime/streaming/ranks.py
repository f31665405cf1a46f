"""How much each page is needed (Sander and Mitchell 2005). A page's urgency is the coarsening that would close it."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, I32_1D, I64_1D, I64_2D, U8_1D, Array
from polykiln.core.kernels import kernel
from polykiln.runtime.streaming.stock import ABSENT, Stock

# The second belongs in RAM, and the third in GPU memory where there is room.
UNNEEDED, NEEDED_SOON, ALMOST_ACTIVE, ACTIVE = range(4)
# The least urgency of those two, as a share of the coarsening. A page that would be active if it were not hidden, or
# out of view, reaches the latter.
_SOON, _ALMOST = 0.25, 0.4
_LOW_BITS = (1 << 31) - 1
_TOTALS = ACTIVE + 4


class Ledger(NamedTuple):
    """What is known of each page of a kind."""

    addresses: I32_1D
    is_damaged: BOOL_1D
    last_used: I64_1D  # when it was last active


class Ranking(NamedTuple):
    urgency: F32_1D
    ranks: U8_1D
    absentees: I64_1D  # that are needed at all: the pinned, then the most urgent. Parents come before their children
    held_words: list[int]  # of those that are present, by rank
    asked_words: int  # of all but the pinned that have any urgency
    asked_keys: I64_1D  # of the same, for `in_order`


def ranking_of(stock: Stock, ledger: Ledger, asked: F32_1D, coarsening: float, now: int) -> Ranking:
    """No page is more urgent than its parents, and nothing is gained by one that is damaged, or lies below one.

    The active pages' `last_used` becomes `now`.
    """
    count, totals = len(asked), np.zeros(_TOTALS, np.int64)
    urgency, ranks, keys = np.empty(count, np.float32), np.empty(count, np.uint8), np.empty((2, count), np.int64)
    known = stock.sizes, stock.parent_starts, stock.parents, stock.is_pinned, ledger.addresses, ledger.is_damaged.copy()
    _rank(asked, *known, coarsening, now, ledger.last_used, urgency, ranks, keys, totals)
    *held_words, asked_words, asked_count, absent_count = totals.tolist()
    return Ranking(urgency, ranks, in_order(keys[0, :absent_count]), held_words, asked_words, keys[1, :asked_count])


def in_order(keys: I64_1D) -> I64_1D:
    """Their pages. One plain sort of such keys is several times faster than a stable sort of floats."""
    pages: I64_1D = np.sort(keys) & _LOW_BITS
    return pages


def first_to_leave(pages: Array, ranks: Array, last_used: Array, urgency: F32_1D) -> Array:
    """Children come before their parents, since no key of a parent's is less than its child's."""
    ordered: Array = pages[np.lexsort((-pages, urgency[pages], last_used[pages], ranks[pages]))]
    return ordered


@kernel
def _rank(
    asked: F32_1D,
    sizes: I64_1D,
    starts: I32_1D,
    parents: I32_1D,
    is_pinned: BOOL_1D,
    addresses: I32_1D,
    is_cut_off: BOOL_1D,
    coarsening: float,
    now: int,
    last_used: I64_1D,
    urgency: F32_1D,
    ranks: U8_1D,
    keys: I64_2D,
    totals: I64_1D,
) -> None:
    """It hardly branches on the urgency, which the processor could not foresee."""
    for page in range(len(asked)):
        urgency[page] = asked[page] if (asked[page] > 0) & (not is_cut_off[page]) else np.float32(0)
    for page in range(len(asked) if len(parents) else 0):
        for at in range(starts[page], starts[page + 1]):
            if is_cut_off[parents[at]]:
                is_cut_off[page], urgency[page] = True, 0
    soon, almost, active = np.float32(_SOON * coarsening), np.float32(_ALMOST * coarsening), np.float32(coarsening)
    asked_words = asked_count = absent_count = 0
    for page in range(len(asked) - 1, -1, -1):
        own, is_present = np.float32(urgency[page]), addresses[page] != ABSENT
        for at in range(starts[page], starts[page + 1]):
            urgency[parents[at]] = max(urgency[parents[at]], own)
        rank = ACTIVE if is_pinned[page] else int(own >= soon) + int(own >= almost) + int(own >= active)
        ranks[page], last_used[page] = rank, now if rank == ACTIVE else last_used[page]
        totals[rank] += sizes[page] * is_present
        key = page if is_pinned[page] else _LOW_BITS - int(own.view(np.int32)) << 32 | page
        keys[0, absent_count], keys[1, asked_count], is_asked = key, key, int((own > 0) & (not is_pinned[page]))
        absent_count += int((rank > UNNEEDED) & (not is_present))
        asked_words, asked_count = asked_words + sizes[page] * is_asked, asked_count + is_asked
    totals[-3], totals[-2], totals[-1] = asked_words, asked_count, absent_count
