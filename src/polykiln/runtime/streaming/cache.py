"""The one page cache: every kind's residency in GPU memory, over decoded pages in RAM. It knows no threads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, U32_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.runtime.streaming.ranks import first_to_leave
from polykiln.runtime.streaming.residency import Change, Residency
from polykiln.runtime.streaming.stock import ABSENT, Stock

# A file that has gone would otherwise give one for each of its pages.
_MOST_WARNINGS = 20
# RAM that is full is cleared by this share more than is needed, since finding what to drop takes a sort.
_CLEARANCE = 1 / 32


class Demand(NamedTuple):
    """A frame's, for one kind."""

    urgency: F32_1D
    coarsening: float


class PageCache:
    """Pages are numbered through all kinds, one kind after another."""

    def __init__(self, stocks: Sequence[Stock], ram_bytes: int) -> None:
        self.residencies = [Residency(stock) for stock in stocks]
        self.warnings: list[str] = []
        self.ram_bytes = self.peak_ram_bytes = 0
        self.first_pages = np.cumsum([0, *(len(stock.sizes) for stock in stocks)])
        self._bytes = 4 * np.concatenate([stock.sizes for stock in stocks])
        # Every page passes through RAM.
        self._ram_room = max(ram_bytes, int(self._bytes.max(initial=0)))
        self._words: dict[int, U32_1D] = {}
        self._is_in_ram = np.zeros(len(self._bytes), np.bool_)
        self._is_claimed = self._is_in_ram.copy()
        self._demands: Sequence[Demand | None] = [None] * len(stocks)
        self._now = 0

    def rank(self, demands: Sequence[Demand]) -> None:
        self._now += 1
        for residency, demand, last in zip(self.residencies, demands, self._demands, strict=True):
            if demand is not last:
                residency.rank(*demand, self._now)
        self._demands = demands

    def to_read(self, *, reads_ahead: bool = True) -> Array:
        """The most urgent first, and no more than RAM holds."""
        pages, keys = [], []
        for first, residency in zip(self.first_pages, self.residencies, strict=False):
            for is_waiting, own in enumerate((residency.entering, residency.waiting)[: 1 + reads_ahead]):
                if not len(own):
                    continue
                pages.append(first + own)
                urgency = np.where(residency.stock.is_pinned[own], np.inf, residency.urgency[own])
                keys.append((residency.coarsening / urgency, np.full(len(own), is_waiting)))
        self._is_claimed[:] = False
        if not pages:
            return np.zeros(0, np.int64)
        claimed = np.concatenate(pages)[np.lexsort(np.concatenate(keys, axis=1))]
        claimed = claimed[np.cumsum(self._bytes[claimed]) <= self._ram_room]
        self._is_claimed[claimed] = True
        unread: Array = claimed[~self._is_in_ram[claimed]]
        return unread

    def read(self, page: int) -> U32_1D | PolykilnError:
        """It changes nothing, so any thread may call it at any time."""
        residency, number = self._owner(page)
        assert residency.stock.source
        try:
            return residency.stock.source.read(number)
        except PolykilnError as error:
            return error

    def words_of(self, page: int) -> U32_1D | None:
        """If it is in RAM. From any thread."""
        return self._words.get(page)

    def keep(self, page: int, words: U32_1D | PolykilnError) -> None:
        """What was read. It is dropped if it has ceased to be wanted since."""
        if isinstance(words, PolykilnError):
            self._give_up(page, words)
        elif self._is_claimed[page] and not self._is_in_ram[page]:
            self._clear_ram(self.ram_bytes + int(self._bytes[page]) - self._ram_room)
            self._words[page], self._is_in_ram[page] = words, True
            self.ram_bytes += int(self._bytes[page])
            self.peak_ram_bytes = max(self.peak_ram_bytes, self.ram_bytes)

    def admit(self, kind: int) -> tuple[Change, list[U32_1D]] | None:
        """One batch from RAM into GPU memory, with the words of the pages that arrive."""
        residency, first = self.residencies[kind], self.first_pages[kind]
        if not len(residency.entering):
            return None
        ready = residency.entering[np.logical_and.accumulate(self._is_in_ram[first + residency.entering])]
        if not len(ready):
            return None
        change = residency.admit(ready)
        arrived = change.arrived
        words = [self._words[page] for page in (first + arrived).tolist()]
        self._drop(first + arrived[residency.stock.is_pinned[arrived]])
        return change, words

    def _owner(self, page: int) -> tuple[Residency, int]:
        kind = int(self.first_pages.searchsorted(page, side="right")) - 1
        return self.residencies[kind], page - int(self.first_pages[kind])

    def _give_up(self, page: int, error: PolykilnError) -> None:
        residency, number = self._owner(page)
        if residency.stock.is_pinned[number]:
            raise error
        if residency.is_damaged[number]:
            return
        residency.give_up(number)
        assert residency.stock.source
        if (warning := f"{error} {residency.stock.source.consequence}") in self.warnings:
            return
        if len(self.warnings) < _MOST_WARNINGS:
            self.warnings.append(warning)
        elif len(self.warnings) == _MOST_WARNINGS:
            self.warnings.append("More pages are damaged than these.")

    def _clear_ram(self, byte_count: int) -> None:
        if byte_count <= 0:
            return
        # The copy of a page that is in GPU memory is unneeded, however active the page.
        ranks = np.concatenate([each.ranks * (each.addresses == ABSENT) for each in self.residencies])
        last_used = np.concatenate([each.last_used for each in self.residencies])
        urgency = np.concatenate([each.urgency for each in self.residencies])
        spare = np.flatnonzero(self._is_in_ram & ~self._is_claimed)
        leaving = first_to_leave(spare, ranks, last_used, urgency)
        enough = np.searchsorted(np.cumsum(self._bytes[leaving]), byte_count + _CLEARANCE * self._ram_room) + 1
        self._drop(leaving[:enough])

    def _drop(self, pages: Array) -> None:
        for page in pages.tolist():
            del self._words[page]
        self._is_in_ram[pages] = False
        self.ram_bytes -= int(self._bytes[pages].sum())
