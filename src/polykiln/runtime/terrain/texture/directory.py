"""Names the pages in use as rows of a stock, whose `supply` decides which are resident. It needs no GPU."""

import itertools

import numpy as np

from polykiln.core.arrays import U32_2D, Array
from polykiln.core.terrain import Grid
from polykiln.runtime.streaming.ranks import ACTIVE
from polykiln.runtime.streaming.residency import Residency
from polykiln.runtime.streaming.stock import ABSENT, Stock
from polykiln.runtime.streaming.supply import Supply
from polykiln.runtime.terrain.texture.known_pages import (
    FRESH,
    MEMORY_FRAMES,
    KnownPages,
    fill_table,
    hear,
    mark_stale,
    sweep,
)
from polykiln.runtime.terrain.texture.layouts import ENTRY_WORDS, KEY_BITS, PAGE_WORDS, finest_depth, height_levels

# They double whenever they run out.
_FIRST_ROWS = 256
# Past this urgency, a stale page is only a stand-in for finer ones.
_MOST_STALE_URGENCY = 4.0


class Directory:
    def __init__(self, grid: Grid, slot_count: int) -> None:
        self._finest, self._levels = finest_depth(grid), height_levels(grid, np.arange(KEY_BITS + 1))
        self._room, self._now, self.remade = slot_count * PAGE_WORDS, 0, 0
        # Half full at most, so that a search is short.
        self.table = np.zeros((1 << (2 * slot_count).bit_length(), ENTRY_WORDS), np.uint32)
        self.pages = KnownPages.blank(_FIRST_ROWS)
        self.pages.keys[0], self.pages.urgency[0] = 0, np.inf
        self._residency = Residency(self._stock())
        self.supply = Supply(self._residency)
        self.hear(np.zeros((0, 2), np.uint32))
        mark_stale.prepare()  # or some frame would wait for it

    def hear(self, asks: U32_2D, *, is_whole: bool = False) -> None:
        """One frame's feedback. If it `is_whole`, nothing that came before has a say."""
        if self._now % MEMORY_FRAMES == 0:
            self._sweep()
        for attempt in itertools.count():
            self._now += 1
            oldest = self._now if is_whole else self._now - MEMORY_FRAMES
            if hear(self.pages, self._buckets, asks, self._finest, self._now, oldest):
                break
            # Rows that would run out again within a few frames are too few.
            if attempt or np.count_nonzero(self.pages.urgency) > len(self.pages.keys) / 2:
                self._double_rows()
            self._sweep()
        self._rank()

    def note(self, changes: Array) -> None:
        """As `Ground.changes` has them."""
        if len(changes):
            boxes = np.ascontiguousarray(changes, np.int64)
            mark_stale(self.pages, self._residency.addresses, self._levels, boxes, self._now)

    def due(self) -> Array:
        """Those that are to enter, or are active and stale. The most urgent lead, and a stale one gains as it waits."""
        residency, pages = self._residency, self.pages
        if residency.coarsening != self.supply.coarsening:
            self._rank()
        stale = ((pages.stale_since != FRESH) & (residency.ranks == ACTIVE)).nonzero()[0]
        if not len(stale):
            return residency.entering
        stale = stale[residency.addresses[stale] != ABSENT]
        waits = self._now - pages.stale_since[stale]
        gained = np.minimum(pages.urgency[stale], _MOST_STALE_URGENCY * residency.coarsening) * (1 + waits)
        urgency = np.concatenate([pages.urgency[residency.entering], gained])
        return np.asarray(np.concatenate([residency.entering, stale])[np.argsort(-urgency, kind="stable")])

    def slots_for(self, due: Array, *, is_baked: bool = False) -> Array:
        """The caller fills them."""
        absent = due[self._residency.addresses[due] == ABSENT]
        if len(absent):
            self.supply.arrivals.receive(self._residency.admit(absent).after)
        self.pages.stale_since[due], self.pages.is_baked[due] = FRESH, is_baked
        self.remade += len(due) - len(absent)
        return np.asarray(self._residency.addresses[due] // PAGE_WORDS)

    def show(self, *, is_settled: bool = False) -> None:
        """Fills `table`. Once settled it has only the active pages, since the others depend on what came before."""
        arrivals = self.supply.arrivals
        shown = np.where(self._residency.ranks == ACTIVE, arrivals.usable, ABSENT) if is_settled else arrivals.usable
        fill_table(self.pages.keys, shown, arrivals.holds, self.table)

    def entries(self) -> Array:
        """Those of `table`, in an order that does not depend on what came before."""
        used = self.table[self.table[:, 0] != 0]
        return np.asarray(used[np.lexsort(used.T)])

    def _sweep(self) -> None:
        self._buckets = np.empty(2 * len(self.pages.keys), np.int32)
        sweep(self.pages, self._residency.addresses, self._buckets)

    def _double_rows(self) -> None:
        more = KnownPages.blank(len(self.pages.keys))
        self.pages = KnownPages(*map(np.concatenate, zip(self.pages, more, strict=True)))
        self._residency.restock(stock := self._stock())
        self.supply.arrivals.restock(stock)

    def _rank(self) -> None:
        self._residency.rank(self.pages.urgency, self.supply.coarsening, self._now)

    def _stock(self) -> Stock:
        """No page needs its parent, since a shader passes over the depths that are absent."""
        return Stock.without_parents(np.arange(len(self.pages.keys)) == 0, PAGE_WORDS, self._room, None)
