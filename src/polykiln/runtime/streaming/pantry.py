"""A kind of page that the loader brings no further than RAM, since its owner gives it its place in GPU memory."""

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, U32_1D, Array
from polykiln.runtime.streaming.cache import Demand, PageCache
from polykiln.runtime.streaming.loader import Loader
from polykiln.runtime.streaming.stock import Source, Stock


class Pantry:
    def __init__(self, count: int, page_words: int, source: Source) -> None:
        self.stock = Stock.without_parents(np.zeros(count, np.bool_), page_words, 0, source)
        self.demand = Demand(np.zeros(count, np.float32), 1.0)

    def join(self, cache: PageCache, loader: Loader) -> None:
        """Its stock is the cache's last."""
        self._cache, self._loader, self._first = cache, loader, cache.first_pages[-2]

    @property
    def is_damaged(self) -> BOOL_1D:
        return self._cache.residencies[-1].is_damaged

    def take(self, pages: Array, lateness: F32_1D) -> list[U32_1D | None]:
        """The words of those that are in RAM. They are all asked for, by their urgency over the coarsening."""
        if len(pages):
            self.demand = Demand(np.zeros_like(self.demand.urgency), 1.0)
            self.demand.urgency[pages] = lateness
        return [self._cache.words_of(page) for page in (self._first + pages).tolist()]

    def read_now(self, pages: Array) -> list[U32_1D | None]:
        """None for each that is damaged."""
        return self._loader.read_now((self._first + pages).tolist())
