"""Which pages are in the atlas, and which are to be made next. It needs no GPU."""

import numpy as np

from polykiln.core.arrays import U32_2D, Array
from polykiln.core.terrain import Grid
from polykiln.runtime.streaming.governor import Band, at_rest, band_for_room, eased
from polykiln.runtime.streaming.ranks import Rank, first_to_leave, most_urgent_first, ranks_of
from polykiln.runtime.streaming.stock import ABSENT
from polykiln.runtime.terrain.texture.known_pages import FRESH, MEMORY_FRAMES, KnownPages, fill_table, hear, mark_stale
from polykiln.runtime.terrain.texture.layouts import ENTRY_WORDS, KEY_BITS, finest_depth, height_levels

_FADING_FRAMES = 6
# A full atlas is cleared by this share more than is needed, since finding what to drop takes a sort.
_CLEARANCE = 1 / 32
# Past this urgency, a stale page is only a stand-in for finer ones.
_MOST_STALE_URGENCY = 4.0
# With no more of the slots wanted than this, the budget has no say.
_ROOMY = 0.75
_NO_ASKS = np.zeros((0, 2), np.uint32)


class Directory:
    """A page is known by its row in `pages`, until the next feedback is heard."""

    def __init__(self, grid: Grid, slot_count: int) -> None:
        self._finest, self._levels = finest_depth(grid), height_levels(grid, np.arange(KEY_BITS + 1))
        self.slot_count, self._free = slot_count, list(range(slot_count))[::-1]
        # Half full at most, so that a search is short.
        self.table = np.zeros((1 << (2 * slot_count).bit_length(), ENTRY_WORDS), np.uint32)
        self._room = KnownPages.with_room(len(self.table))
        self._room.slots[0], self._room.stale_since[0] = ABSENT, FRESH
        self._count, self._now, self.coarsening = 1, 0, 1.0
        self.made = self.evicted = self.peak_slots = 0
        self.hear(_NO_ASKS)

    @property
    def used_slots(self) -> int:
        return self.slot_count - len(self._free)

    @property
    def is_changing(self) -> bool:
        return bool(self.pages.holds.any()) or eased(self.coarsening, [self._band]) != self.coarsening

    @property
    def missing(self) -> int:
        return int(np.count_nonzero((self._ranks == Rank.ACTIVE) & (self.pages.slots == ABSENT)))

    def hear(self, asks: U32_2D, *, is_whole: bool = False) -> None:
        """One frame's feedback. If it `is_whole`, nothing that came before has a say."""
        while True:
            self._now += 1
            oldest = self._now if is_whole else self._now - MEMORY_FRAMES
            buckets = np.empty(2 * len(self._room.keys), np.int32)
            self._count = hear(self._room, self._count, buckets, asks, self._finest, self._now, oldest)
            if self._count < len(self._room.keys):
                break
            self._room = KnownPages(*(np.concatenate([each, each]) for each in self._room))
        self.pages = KnownPages(*(each[: self._count] for each in self._room))
        self._band = Band()
        if np.count_nonzero(self.pages.urgency) > _ROOMY * self.slot_count:
            urgency = np.sort(self.pages.urgency[1:])[::-1]
            self._band = band_for_room(urgency, np.arange(1, self._count), self.slot_count - 1)
        if is_whole:
            self.coarsening = at_rest([self._band])
        self._rank()

    def note(self, changes: Array) -> None:
        """As `Ground.changes` has them."""
        if len(changes):
            mark_stale(self._room, self._count, self._levels, np.ascontiguousarray(changes, np.int64), self._now)

    def advance(self) -> bool:
        """By one frame. Returns whether the table or the coarsening changed."""
        before, self.coarsening = self.coarsening, eased(self.coarsening, [self._band])
        if before != self.coarsening:
            self._rank()
        holds, held = self.pages.holds, np.flatnonzero(self.pages.holds)
        if len(held):
            speeds = np.maximum(self.pages.urgency[held] / self.coarsening, 1.001) / _FADING_FRAMES
            holds[held] = np.maximum(holds[held] - speeds, 0)
        return len(held) > 0 or before != self.coarsening

    def wanted(self) -> Array:
        """The active pages that are absent or stale. The most urgent lead, and a stale one gains as it waits."""
        pages = self.pages
        is_stale = pages.stale_since != FRESH
        wanted = np.flatnonzero((self._ranks == Rank.ACTIVE) & ((pages.slots == ABSENT) | is_stale))
        if not len(wanted):
            return wanted
        urgency, stale = pages.urgency.copy(), np.flatnonzero(is_stale)
        waits = self._now - pages.stale_since[stale]
        urgency[stale] = np.minimum(urgency[stale], _MOST_STALE_URGENCY * self.coarsening) * (1 + waits)
        return most_urgent_first(wanted, urgency)

    def admit(self, wanted: Array, *, is_baked: bool = False) -> Array:
        """Gives slots to those of them that there is room for, and returns them. The caller fills those slots."""
        pages = self.pages
        absent = wanted[pages.slots[wanted] == ABSENT]
        if len(absent) > len(self._free):
            idle = np.flatnonzero((self._ranks < Rank.ACTIVE) & (pages.slots != ABSENT))
            leaving = first_to_leave(idle, self._ranks, pages.last_used, pages.urgency)
            leaving = leaving[: len(absent) - len(self._free) + int(_CLEARANCE * self.slot_count)]
            self._free += pages.slots[leaving].tolist()
            pages.slots[leaving], pages.holds[leaving], pages.stale_since[leaving] = ABSENT, 0, FRESH
            self.evicted += len(leaving)
            absent = absent[: len(self._free)]
        pages.slots[absent] = [self._free.pop() for _ in range(len(absent))]
        pages.holds[absent] = absent > 0
        admitted: Array = wanted[pages.slots[wanted] != ABSENT]
        pages.stale_since[admitted], pages.is_baked[admitted] = FRESH, is_baked
        self.made += len(admitted)
        self.peak_slots = max(self.peak_slots, self.used_slots)
        return admitted

    def show(self, *, is_settled: bool = False) -> None:
        """Fills `table`. Once settled it has only the active pages, since the others depend on what came before."""
        pages = self.pages
        shown = np.flatnonzero((pages.slots != ABSENT) & (self._ranks >= (Rank.ACTIVE if is_settled else 0)))
        if is_settled:
            pages.holds[:] = 0
            shown = shown[np.argsort(pages.keys[shown])]
        fill_table(pages.keys, pages.slots, pages.holds, shown, self.table)

    def _rank(self) -> None:
        self._ranks = ranks_of(self.pages.urgency, self.coarsening)
        self.pages.last_used[self._ranks == Rank.ACTIVE] = self._now
