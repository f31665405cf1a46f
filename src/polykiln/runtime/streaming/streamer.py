"""The frame's side of paging: it hands over what the last frames asked for, and takes what the loader has staged."""

import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import U32_1D
from polykiln.gpu.context import Gpu
from polykiln.gpu.timers import Commands
from polykiln.runtime.clusters.packing import Shelved
from polykiln.runtime.pieces import Pools
from polykiln.runtime.streaming.arrivals import Arrivals
from polykiln.runtime.streaming.cache import Demand, PageCache
from polykiln.runtime.streaming.geometry import STATUS_WORDS, GeometryStore
from polykiln.runtime.streaming.governor import Band, at_rest, band_for_work, eased
from polykiln.runtime.streaming.loader import Loader
from polykiln.runtime.streaming.ranks import Rank
from polykiln.runtime.streaming.readback import Readback
from polykiln.runtime.streaming.staging import Batch
from polykiln.runtime.streaming.stock import ABSENT
from polykiln.runtime.streaming.store import Store
from polykiln.runtime.world import Budgets

_FULLEST_LIST = 0.8
# What is drawn hides what is asked for, so settling could go round in circles. After the first count of rounds the
# coarsening only rises, and after the second the picture stands.
_FREE_ROUNDS, _MOST_ROUNDS = 3, 8


class _Drawn(NamedTuple):
    coarsening: float


class Streamer:
    def __init__(
        self,
        gpu: Gpu,
        pools: Pools,
        models: Sequence[Shelved],
        budgets: Budgets,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self._gpu, self._budgets, self._clock = gpu, budgets, clock
        self._geometry = GeometryStore(gpu, pools, models, budgets.geometry_bytes)
        self.first_state, self.wanted = self._geometry.first_state, self._geometry.wanted
        self.first_status = len(self._geometry.stock.sizes)
        self.status: U32_1D = np.zeros(STATUS_WORDS, np.uint32)
        self.coarsening = self._coarsening_of_status = 1.0
        self._pressure = Band()
        self._rounds, self._is_settled = 0, False

    def upload(self, indices: Any) -> None:
        self._geometry.lie_in(indices)
        self._stores: list[Store] = [self._geometry]
        self._cache = PageCache([store.stock for store in self._stores], self._budgets.ram_bytes)
        self._arrivals = [Arrivals(store.stock) for store in self._stores]
        self._stagings = [store.staging(it) for store, it in zip(self._stores, self._cache.residencies, strict=True)]
        self._loader = Loader(self._cache, self._stagings)
        self._readback: Readback[_Drawn] = Readback(self._gpu, self.wanted.size, self._clock)
        self._urgency = [each.urgency for each in self._cache.residencies]
        self._delivered: list[int] = []
        self._load_now()
        self._close = weakref.finalize(self, self._loader.close)
        self._loader.thread.start()

    @property
    def warnings(self) -> list[str]:
        return self._cache.warnings

    @property
    def is_busy(self) -> bool:
        """It takes in any feedback that has come, so it can turn true while nothing is drawn."""
        if self._collect():
            self._loader.nudge()
        is_easing = eased(self.coarsening, self._bands()) != self.coarsening
        return self._loader.is_busy or is_easing or any(each.is_changing for each in self._arrivals)

    def before_frame(self, commands: Commands) -> None:
        self._loader.pause()
        if self._loader.failure:
            raise self._loader.failure
        if not self._is_settled:
            self.coarsening, self._rounds = eased(self.coarsening, self._bands()), 0
        self._is_settled = False
        self._collect()
        if batches := [(kind, batch) for kind, batch in enumerate(self._loader.batches) if batch]:
            with commands.computing("paging") as work:
                for kind, batch in batches:
                    self._stagings[kind].deliver(work, batch)
                    self._arrivals[kind].receive(batch.addresses)
        self._delivered = [kind for kind, _ in batches]
        for store, arrivals, residency in zip(self._stores, self._arrivals, self._cache.residencies, strict=True):
            if arrivals.is_changing:
                arrivals.advance(residency.urgency, residency.coarsening)
                store.show(arrivals)
        commands.encoder.clear_buffer(self.wanted)

    def after_passes(self, commands: Commands) -> None:
        if buffer := self._readback.claim(_Drawn(self.coarsening)):
            commands.encoder.copy_buffer_to_buffer(self.wanted, 0, buffer, 0, self.wanted.size)

    def after_submit(self) -> None:
        self._readback.submitted()
        for kind in self._delivered:
            self._loader.batches[kind] = None
        self._loader.resume()

    def note_pressure(self, load: float) -> None:
        """Of the frame that `status` is from."""
        self._pressure = band_for_work(load / _FULLEST_LIST, self._coarsening_of_status)

    def settle(self) -> bool:
        self._collect(waits=True)
        self._take(self._gpu.read(self.wanted, np.uint32, self.wanted.size // 4), _Drawn(self.coarsening))
        drawn = self.coarsening, [(each.usable.copy(), each.holds.any()) for each in self._arrivals]
        self._rounds += 1
        self._loader.rank_now(self._demands())
        resting = at_rest([self._cache.residencies[0].band, self._pressure])
        self.coarsening = resting if self._rounds <= _FREE_ROUNDS else max(resting, self.coarsening)
        self._loader.rank_now(self._demands())
        self._load_now()
        has_changed = self.coarsening != drawn[0] or any(
            was_held or not np.array_equal(usable, now.usable)
            for (usable, was_held), now in zip(drawn[1], self._arrivals, strict=True)
        )
        self._is_settled = True
        if has_changed and self._rounds < _MOST_ROUNDS:
            return True
        self._rounds = 0
        return False

    def statistics(self) -> dict[str, float]:
        geometry, fixed = self._cache.residencies[0], self._geometry.unbudgeted_words
        return {
            "resident_bytes": 4 * (geometry.used_words - fixed),
            "peak_bytes": 4 * (geometry.peak_words - fixed),
            "ram_bytes": self._cache.ram_bytes,
            "loaded": geometry.loaded,
            "evicted": geometry.evicted,
            "missing": int(np.count_nonzero((geometry.ranks == Rank.ACTIVE) & (self._arrivals[0].usable == ABSENT))),
            "damaged": int(geometry.is_damaged.sum()),
            "coarsening": self.coarsening,
        }

    def close(self) -> None:
        self._close()

    def _bands(self) -> list[Band]:
        return [self._cache.residencies[0].band, self._pressure]

    def _demands(self) -> list[Demand]:
        return [Demand(self._urgency[0], self.coarsening)]

    def _collect(self, *, waits: bool = False) -> bool:
        frames = list(self._readback.collect(waits=waits))
        for words, drawn, _ in frames:
            self._take(words, drawn)
        if frames:
            self._loader.ask(self._demands())
        return bool(frames)

    def _take(self, words: U32_1D, drawn: _Drawn) -> None:
        self._urgency = [words[: self.first_status].view(np.float32)]
        self.status, self._coarsening_of_status = words[self.first_status :][:STATUS_WORDS], drawn.coarsening

    def _load_now(self) -> None:
        self._loader.load_now(self._deliver_now)
        for store, arrivals in zip(self._stores, self._arrivals, strict=True):
            arrivals.finish()
            store.show(arrivals)

    def _deliver_now(self, kind: int, batch: Batch) -> None:
        encoder = self._gpu.device.create_command_encoder()
        work = encoder.begin_compute_pass()
        self._stagings[kind].deliver(work, batch)
        work.end()
        self._gpu.device.queue.submit([encoder.finish()])
        self._arrivals[kind].receive(batch.addresses)
