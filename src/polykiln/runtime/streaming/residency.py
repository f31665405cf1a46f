"""Which pages of one kind are in GPU memory, and where. A page is there only if its parents are."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, I32_1D, Array
from polykiln.runtime.streaming.arena import place, place_in_slots
from polykiln.runtime.streaming.governor import ROOMY, Band, band_for_room
from polykiln.runtime.streaming.ranks import (
    ACTIVE,
    ALMOST_ACTIVE,
    UNNEEDED,
    Ledger,
    Ranking,
    first_to_leave,
    in_order,
    ranking_of,
)
from polykiln.runtime.streaming.stock import ABSENT, Stock

# That one frame may upload, and may move: 2 MB, or 120 MB a second at 60 frames.
_BATCH_WORDS = 1 << 19
# With this share of it free, a gap is seldom far off.
_SLACK = 1 / 32
# Unneeded pages clear up to this share of the room more than they must, since finding them takes a sort.
_CLEARANCE = 1 / 32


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
    """Its arrays but `last_used` are replaced and never changed, so another thread may read them."""

    entering: Array  # the absent pages that there is room for, the most urgent first
    waiting: Array  # likewise the other needed ones, which belong in RAM

    def __init__(self, stock: Stock) -> None:
        self.addresses, self.is_damaged = np.zeros(0, np.int32), np.zeros(0, np.bool_)
        self.last_used = np.zeros(0, np.int64)
        self.loaded = self.evicted = self.peak_words = self.used_words = 0
        self.restock(stock)
        self.rank(np.zeros(len(stock.sizes), np.float32), 1.0, 0)

    def restock(self, stock: Stock) -> None:
        """With the pages that it had, and more after them. It is to be ranked next."""
        self.stock, sizes, more = stock, stock.sizes, (0, len(stock.sizes) - len(self.addresses))
        self.addresses = np.pad(self.addresses, more, constant_values=ABSENT)
        self.is_damaged, self.last_used = np.pad(self.is_damaged, more), np.pad(self.last_used, more)
        # What the GPU makes is not uploaded, but takes its time, so none is made before it is active.
        most_words, self._least_rank = (_BATCH_WORDS, ALMOST_ACTIVE) if stock.source else (stock.room, ACTIVE)
        self.batch_words = min(max(most_words, int(sizes.max(initial=0))), stock.room)
        self._spare = stock.room - int(sizes[stock.is_pinned].sum())
        self._all_fit = sizes.sum() <= stock.room
        self.is_even = len(sizes) == 0 or sizes.min() == sizes.max()
        self._usable_room = stock.room - (0 if self._all_fit or self.is_even else int(_SLACK * self._spare))

    def rank(self, asked: F32_1D, coarsening: float, now: int) -> None:
        self._asked, self.coarsening, self._now = asked, coarsening, now
        ranking = ranking_of(
            self.stock, Ledger(self.addresses, self.is_damaged, self.last_used), asked, coarsening, now
        )
        self.urgency, self.ranks, band = ranking.urgency, ranking.ranks, Band()
        if not self._all_fit and ranking.asked_words > ROOMY * self._spare:
            order = in_order(ranking.asked_keys)
            band = band_for_room(self.urgency[order], self.stock.sizes[order].cumsum(), self._spare)
        self.band = band
        self._part_absentees(ranking)

    def give_up(self, page: int) -> None:
        self.is_damaged = self.is_damaged | (np.arange(len(self.is_damaged)) == page)
        self.rank(self._asked, self.coarsening, self._now)

    def admit(self, pages: Array) -> Change:
        """Of some that are `entering`, and none without its parents, as many as one batch holds."""
        sizes, room, addresses = self.stock.sizes, self.stock.room, self.addresses.copy()
        filled = sizes[pages].cumsum()
        pages = pages[: filled.searchsorted(self.batch_words, side="right")]
        excess = self.used_words + int(filled[len(pages) - 1]) - self._usable_room
        has_lost_wanted = excess > 0 and self._evict(addresses, excess)
        if self.is_even:
            count = place_in_slots(addresses, int(sizes[0]), room, pages)
        else:
            count = place(addresses, sizes, room, pages, self.batch_words)
        self.loaded += count
        self.used_words += int(filled[count - 1]) if count else 0
        self.peak_words = max(self.peak_words, self.used_words)
        change, self.addresses = Change(self.addresses, addresses), addresses
        if has_lost_wanted:
            self.rank(self._asked, self.coarsening, self._now)
        else:
            self.entering = self.entering[addresses[self.entering] == ABSENT]
        return change

    def _evict(self, addresses: I32_1D, words: int) -> bool:
        """Returns whether any that leaves is wanted."""
        idle = ((addresses != ABSENT) & (self.ranks < ACTIVE)).nonzero()[0]
        leaving = first_to_leave(idle, self.ranks, self.last_used, self.urgency)
        freed, unneeded = self.stock.sizes[leaving].cumsum(), int(self.ranks[leaving].searchsorted(UNNEEDED, "right"))
        spare = min(int(freed.searchsorted(words + int(_CLEARANCE * self._spare), "right")), unneeded)
        count = max(int(freed.searchsorted(words)) + 1, spare)
        addresses[leaving[:count]] = ABSENT
        self.evicted += count
        self.used_words -= int(freed[count - 1])
        return count > unneeded

    def _part_absentees(self, ranking: Ranking) -> None:
        pages, count = ranking.absentees, 0
        if len(pages):
            # A page displaces only those of lower ranks.
            held = ranking.held_words
            left = [(self._usable_room - sum(held[rank:])) * (rank >= self._least_rank) for rank in range(len(held))]
            count = int(np.count_nonzero(self.stock.sizes[pages].cumsum() <= np.array(left)[self.ranks[pages]]))
        self.entering, self.waiting = pages[:count], pages[count:]
