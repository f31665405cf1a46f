"""Which pages of one kind are in GPU memory, and where. A page is there only if its parents are."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, I32_1D, Array
from polykiln.runtime.streaming.arena import place
from polykiln.runtime.streaming.governor import Band, band_for_room
from polykiln.runtime.streaming.ranks import Rank, first_to_leave, most_urgent_first, ranks_of, spread
from polykiln.runtime.streaming.stock import ABSENT, Stock

# That one frame may upload, and may move: 2 MB, or 120 MB a second at 60 frames.
BATCH_WORDS = 1 << 19
# With this share of it free, a gap is seldom far off.
_SLACK = 1 / 32


class Change(NamedTuple):
    before: I32_1D  # each page's address
    after: I32_1D

    @property
    def arrived(self) -> Array:
        return np.flatnonzero((self.before == ABSENT) & (self.after != ABSENT))

    @property
    def moved(self) -> Array:
        return np.flatnonzero((self.before != self.after) & (self.before != ABSENT) & (self.after != ABSENT))


class Residency:
    """Its arrays are replaced and never changed, so another thread may read them."""

    def __init__(self, stock: Stock) -> None:
        self.stock, count = stock, len(stock.sizes)
        self.addresses = np.full(count, ABSENT, np.int32)
        self._present = np.zeros(0, np.int64)
        self.is_damaged = np.zeros(count, np.bool_)
        self.last_used = np.zeros(count, np.int64)
        self.batch_words = min(max(BATCH_WORDS, int(stock.sizes.max(initial=0))), stock.room)
        self.loaded = self.evicted = self.peak_words = self.used_words = 0
        self._spare = stock.room - int(stock.sizes[stock.is_pinned].sum())
        self._all_fit = stock.sizes.sum() <= stock.room
        self.is_even = count == 0 or stock.sizes.min() == stock.sizes.max()
        self._slack = 0 if self._all_fit or self.is_even else int(_SLACK * self._spare)
        self.rank(np.zeros(count, np.float32), 1.0, 0)

    def rank(self, asked: F32_1D, coarsening: float, now: int) -> None:
        self._asked, self.coarsening, self._now = asked, coarsening, now
        self.urgency = spread(self.stock, asked, self.is_damaged)
        self.ranks = np.where(self.stock.is_pinned, np.int8(Rank.ACTIVE), ranks_of(self.urgency, coarsening))
        self.last_used = np.where(self.ranks == Rank.ACTIVE, now, self.last_used)
        order = most_urgent_first(np.flatnonzero((self.urgency > 0) & ~self.stock.is_pinned), self.urgency)
        self._wanted = np.concatenate([np.flatnonzero(self.stock.is_pinned), order[self.ranks[order] > Rank.UNNEEDED]])
        self.band = Band() if self._all_fit else self._fitting(order)
        self._find_absentees()

    def give_up(self, page: int) -> None:
        self.is_damaged = self.is_damaged | (np.arange(len(self.is_damaged)) == page)
        self.rank(self._asked, self.coarsening, self._now)

    def admit(self, pages: Array) -> Change:
        """Of some first of those that are `entering`, as many as one batch holds."""
        sizes, addresses = self.stock.sizes, self.addresses.copy()
        pages = pages[np.cumsum(sizes[pages]) <= self.batch_words]
        if (excess := self.used_words + sizes[pages].sum() + self._slack - self.stock.room) > 0:
            idle = self._present[self.ranks[self._present] < Rank.ACTIVE]
            leaving = first_to_leave(idle, self.ranks, self.last_used, self.urgency)
            leaving = leaving[: np.searchsorted(np.cumsum(sizes[leaving]), excess) + 1]
            addresses[leaving] = ABSENT
            self.evicted += len(leaving)
        self.loaded += place(addresses, sizes, self.stock.room, pages, self.batch_words)
        change, self.addresses = Change(self.addresses, addresses), addresses
        self._present = np.flatnonzero(addresses != ABSENT)
        self.used_words = int(sizes[self._present].sum())
        self.peak_words = max(self.peak_words, self.used_words)
        self._find_absentees()
        return change

    def _find_absentees(self) -> None:
        """The wanted pages that are `entering` GPU memory, and those `waiting` in RAM. The most urgent lead."""
        pages, sizes = self._wanted[self.addresses[self._wanted] == ABSENT], self.stock.sizes
        held = np.bincount(self.ranks[self._present], sizes[self._present], len(Rank))
        # A page displaces only those of lower ranks.
        available = self.stock.room - self._slack - np.cumsum(held[::-1])[::-1]
        available[: Rank.ALMOST_ACTIVE] = 0
        count = np.count_nonzero(np.cumsum(sizes[pages]) <= available[self.ranks[pages]])
        self.entering, self.waiting = pages[:count], pages[count:]

    def _fitting(self, order: Array) -> Band:
        return band_for_room(self.urgency[order], np.cumsum(self.stock.sizes[order]), self._spare)
