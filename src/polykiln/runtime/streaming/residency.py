"""Which pages of one kind are in GPU memory, and where. A page is there only if its parents are."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, I32_1D, I64_1D, U8_1D, Array
from polykiln.core.kernels import kernel
from polykiln.runtime.streaming.arena import place, place_in_slots
from polykiln.runtime.streaming.governor import Band, band_for_room
from polykiln.runtime.streaming.ranks import ACTIVE, ALMOST_ACTIVE, UNNEEDED, first_to_leave, ranking_of
from polykiln.runtime.streaming.stock import ABSENT, Stock

# That one frame may upload, and may move: 2 MB, or 120 MB a second at 60 frames.
_BATCH_WORDS = 1 << 19
# With this share of it free, a gap is seldom far off.
_SLACK = 1 / 32
# Of the idle pages, this share more leave than must, if they are unneeded, since finding them takes a sort.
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
        self._pinned_count = int(stock.is_pinned.sum())
        self._spare = stock.room - int(sizes[stock.is_pinned].sum())
        self._all_fit = sizes.sum() <= stock.room
        self.is_even = len(sizes) == 0 or sizes.min() == sizes.max()
        self._usable_room = stock.room - (0 if self._all_fit or self.is_even else int(_SLACK * self._spare))

    def rank(self, asked: F32_1D, coarsening: float, now: int) -> None:
        self._asked, self.coarsening, self._now = asked, coarsening, now
        self.urgency, self.ranks, self._order = ranking_of(self.stock, asked, coarsening, self.is_damaged)
        loose = self._order[self._pinned_count :]
        self.band = (
            Band()
            if self._all_fit
            else band_for_room(self.urgency[loose], self.stock.sizes[loose].cumsum(), self._spare)
        )
        self._find_absentees()

    def give_up(self, page: int) -> None:
        self.is_damaged = self.is_damaged | (np.arange(len(self.is_damaged)) == page)
        self.rank(self._asked, self.coarsening, self._now)

    def admit(self, pages: Array) -> Change:
        """Of some that are `entering`, and none without its parents, as many as one batch holds."""
        sizes, room, addresses = self.stock.sizes, self.stock.room, self.addresses.copy()
        filled = sizes[pages].cumsum()
        pages = pages[: filled.searchsorted(self.batch_words, side="right")]
        if (excess := self.used_words + filled[len(pages) - 1] - self._usable_room) > 0:
            self._evict(addresses, excess)
        if self.is_even:
            count = place_in_slots(addresses, int(sizes[0]), room, pages)
        else:
            count = place(addresses, sizes, room, pages, self.batch_words)
        self.loaded += count
        self.used_words += int(filled[count - 1]) if count else 0
        self.peak_words = max(self.peak_words, self.used_words)
        change, self.addresses = Change(self.addresses, addresses), addresses
        self._find_absentees()
        return change

    def _evict(self, addresses: I32_1D, words: int) -> None:
        idle = np.flatnonzero((addresses != ABSENT) & (self.ranks < ACTIVE))
        leaving = first_to_leave(idle, self.ranks, self.last_used, self.urgency)
        least = int(self.stock.sizes[leaving].cumsum().searchsorted(words)) + 1
        spare = np.count_nonzero(self.ranks[leaving[least:][: int(_CLEARANCE * len(idle))]] == UNNEEDED)
        leaving = leaving[: least + spare]
        addresses[leaving] = ABSENT
        self.evicted += len(leaving)
        self.used_words -= int(self.stock.sizes[leaving].sum())

    def _find_absentees(self) -> None:
        """The wanted pages that are `entering` GPU memory, and those `waiting` in RAM. The most urgent lead."""
        found = np.empty(len(self._order) + 1, np.int64)
        state = self._order, self.ranks, self.addresses, self.stock.sizes, self.last_used
        count = _take_stock(*state, self._now, self._usable_room, self._least_rank, found)
        self.entering, self.waiting = found[: found[-1]], found[found[-1] : count]


@kernel
def _take_stock(
    order: I64_1D,
    ranks: U8_1D,
    addresses: I32_1D,
    sizes: I64_1D,
    last_used: I64_1D,
    now: int,
    room: int,
    least_rank: int,
    absentees: I64_1D,
) -> int:
    """Returns how many absentees it lists, and puts last how many of them there is room for."""
    active_words = almost_active_words = 0
    for page in order:
        if ranks[page] == ACTIVE:
            last_used[page] = now
        if addresses[page] != ABSENT:
            active_words += sizes[page] * (ranks[page] == ACTIVE)
            almost_active_words += sizes[page] * (ranks[page] == ALMOST_ACTIVE)
    count = fitting = filled = 0
    for page in order:
        if addresses[page] == ABSENT and ranks[page] > UNNEEDED:
            absentees[count], count, filled = page, count + 1, filled + sizes[page]
            # A page displaces only those of lower ranks.
            held = active_words + almost_active_words * (ranks[page] < ACTIVE)
            fitting += ranks[page] >= least_rank and filled + held <= room
    absentees[-1] = fitting
    return count
