"""One kind of page, as the frame's thread sees it: which may be used, and how coarse it is drawn."""

from typing import Any

import numpy as np

from polykiln.core.arrays import U32_1D
from polykiln.runtime.streaming.arrivals import Arrivals
from polykiln.runtime.streaming.cache import Demand
from polykiln.runtime.streaming.governor import Band, at_rest, eased
from polykiln.runtime.streaming.ranks import ACTIVE, NEEDED_SOON
from polykiln.runtime.streaming.residency import Residency
from polykiln.runtime.streaming.staging import Batch
from polykiln.runtime.streaming.stock import ABSENT
from polykiln.runtime.streaming.store import Store


class Supply:
    def __init__(self, residency: Residency) -> None:
        self.residency, self.arrivals, self.coarsening = residency, Arrivals(residency.stock), 1.0
        self.bands: dict[str, Band] = {}  # of the budgets other than its own memory's

    @property
    def is_changing(self) -> bool:
        return self.arrivals.is_changing or self._eased() != self.coarsening

    def advance(self) -> bool:
        """By one frame. Returns whether anything changed."""
        before, self.coarsening = self.coarsening, self._eased()
        if not self.arrivals.is_changing:
            return self.coarsening != before
        self.arrivals.advance(self.residency.urgency, self.coarsening)
        return True

    def rest(self, *, may_fall: bool = True) -> bool:
        """The frame's time has no say, or no two pictures would be alike. Returns whether the coarsening changed."""
        before, resting = self.coarsening, at_rest([self.residency.band, self.bands.get("lists", Band())])
        self.coarsening = resting if may_fall else max(resting, before)
        return self.coarsening != before

    def statistics(self, unbudgeted_words: int = 0) -> dict[str, float]:
        residency = self.residency
        return {
            "resident_bytes": 4 * (residency.used_words - unbudgeted_words),
            "peak_bytes": 4 * (residency.peak_words - unbudgeted_words),
            "loaded": residency.loaded,
            "evicted": residency.evicted,
            "missing": int(np.count_nonzero((residency.ranks == ACTIVE) & (self.arrivals.usable == ABSENT))),
            "damaged": int(residency.is_damaged.sum()),
            "coarsening": self.coarsening,
        }

    def _eased(self) -> float:
        return eased(self.coarsening, [self.residency.band, *self.bands.values()])


class LoadedSupply(Supply):
    """Of a store whose pages the loader brings. Its part of the feedback begins at `first_word`."""

    def __init__(self, store: Store, residency: Residency, first_word: int) -> None:
        super().__init__(residency)
        self.store, self.first_word, self.staging = store, first_word, store.staging(residency)
        self._urgency = store.urgency(residency.urgency, None)

    @property
    def demand(self) -> Demand:
        return Demand(self._urgency, self.coarsening)

    @property
    def is_short(self) -> bool:
        """Whether a budget keeps out anything that is active, or almost."""
        return self.coarsening > 1 or bool((self.residency.ranks[self.residency.waiting] > NEEDED_SOON).any())

    def hear(self, feedback: U32_1D, frame: int | None) -> None:
        asked = feedback[self.first_word :][: len(self.store.stock.sizes)].view(np.float32)
        self._urgency = self.store.urgency(asked, frame)

    def deliver(self, encoder: Any, batch: Batch) -> None:
        self.staging.deliver(encoder, batch)
        self.arrivals.receive(batch.addresses)

    def advance(self) -> bool:
        if has_changed := super().advance():
            self.store.show(self.arrivals, self.coarsening)
        return has_changed

    def finish(self) -> bool:
        """Makes all that was delivered usable at once. Returns whether that changed anything."""
        has_changed = self.arrivals.finish()
        self.store.show(self.arrivals, self.coarsening)
        return has_changed
