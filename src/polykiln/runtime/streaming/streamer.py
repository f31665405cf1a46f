"""The frame's side of paging: it hands over what the last frames asked for, and takes what the loader has staged."""

import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import U32_1D
from polykiln.gpu.context import Gpu
from polykiln.gpu.passes import clear, copy
from polykiln.gpu.timers import TICK_BYTES, Commands
from polykiln.runtime.clusters.packing import Shelved
from polykiln.runtime.pieces import Pools
from polykiln.runtime.streaming.cache import Demand, PageCache
from polykiln.runtime.streaming.frame_times import Pace
from polykiln.runtime.streaming.geometry import STATUS_WORDS, GeometryStore
from polykiln.runtime.streaming.governor import band_for_work
from polykiln.runtime.streaming.loader import Loader
from polykiln.runtime.streaming.pantry import Pantry
from polykiln.runtime.streaming.readback import Readback
from polykiln.runtime.streaming.staging import Batch
from polykiln.runtime.streaming.store import Store
from polykiln.runtime.streaming.supply import LoadedSupply
from polykiln.runtime.world import Budgets

_FULLEST_LIST = 0.8
# What is drawn hides what is asked for, so settling could go round in circles. After the first count of rounds the
# coarsening only rises, and after the second the picture stands.
_FREE_ROUNDS, MOST_ROUNDS = 4, 8


class Streamer:
    """A frame is timed by the GPU's timestamps, unless it has none or a `clock` of seconds is given."""

    def __init__(
        self,
        gpu: Gpu,
        pools: Pools,
        models: Sequence[Shelved],
        budgets: Budgets,
        clock: Callable[[], float] | None = None,
    ) -> None:
        self._gpu, self._budgets, self._clock = gpu, budgets, clock
        self._geometry = GeometryStore(gpu, pools, models, budgets.geometry_bytes)
        self.first_state, self.wanted = self._geometry.first_state, self._geometry.wanted
        self.first_status = len(self._geometry.stock.sizes)
        self.status: U32_1D = np.zeros(STATUS_WORDS, np.uint32)
        self._heard_coarsening = 1.0  # of the frame that `status` is from
        self._rounds = self._tick_count = 0
        self._is_settled, self._is_repeat, self._was_idle = False, False, True

    def upload(self, indices: Any, *others: Store, pantry: Pantry | None = None) -> None:
        """With the stores of any other kinds of page."""
        self._geometry.lie_in(indices)
        stores: list[Store] = [self._geometry, *others]
        self._pantries = [pantry] if pantry else []
        stocks = [store.stock for store in stores] + [each.stock for each in self._pantries]
        self._cache = PageCache(stocks, self._budgets.ram_bytes)
        self.warnings = self._cache.warnings
        *firsts, self._first_tick = np.cumsum([0, *(store.wanted.size // 4 for store in stores)]).tolist()
        self._supplies = list(map(LoadedSupply, stores, self._cache.residencies, firsts))
        self._frames_to_ask = max(store.frames_to_ask for store in stores)
        self._loader = Loader(self._cache, [supply.staging for supply in self._supplies])
        if pantry:
            pantry.join(self._cache, self._loader)
        size, clock = 4 * self._first_tick + TICK_BYTES, self._clock or time.perf_counter
        # With each frame go its coarsening, and how many ticks it holds of the frame before.
        self._readback: Readback[tuple[float, int]] = Readback(self._gpu, size, clock)
        self._commands = Commands(self._gpu)
        self._delivered: list[tuple[int, Batch]] = []
        self._loader.rank_now(self._demands())
        self._load_now()
        self._pace = None
        if budget_ms := self._budgets.frame_ms:
            self._pace = Pace(self._gpu, budget_ms, self._readback.poll, may_read_ticks=not self._clock)
            weakref.finalize(self, self._pace.close)
        weakref.finalize(self, self._loader.close)
        self._loader.thread.start()

    @property
    def coarsening(self) -> float:
        return self._supplies[0].coarsening

    @property
    def is_busy(self) -> bool:
        """It takes in any feedback that has come, so it can turn true while nothing is drawn."""
        self._collect()
        self._loader.resume()
        is_changing = self._loader.is_busy or any(supply.is_changing for supply in self._supplies)
        self._was_idle = not (is_changing or self._readback.is_awaited)
        return not self._was_idle

    def pause(self) -> None:
        """Until the frame is submitted. The sooner it is called, the less the frame waits for the loader."""
        self._loader.pause()

    def before_frame(self, commands: Commands) -> None:
        self.pause()
        if self._loader.failure:
            raise self._loader.failure
        has_changed, self._was_idle = self._was_idle, False  # a frame that was not asked for may show anything
        if self._is_settled:
            self._is_settled, self._delivered = False, []
        else:
            self._rounds = 0
            has_changed |= self._collect()
            self._delivered = [(kind, batch) for kind, batch in enumerate(self._loader.batches) if batch]
            for kind, batch in self._delivered:
                self._supplies[kind].deliver(commands.encoder, batch)
            has_changed |= any([supply.advance() for supply in self._supplies])  # noqa: C419
        if has_changed:
            self._readback.await_frames(self._frames_to_ask)
        for supply in self._supplies:
            clear(commands.encoder, supply.store.wanted)

    def after_passes(self, commands: Commands) -> None:
        if (buffer := self._readback.next_buffer) is None:
            return
        for supply in self._supplies:
            wanted = supply.store.wanted
            supply.store.ask(commands, self._readback.frame)
            copy(commands.encoder, wanted, wanted.size, buffer, 4 * supply.first_word)
        if self._pace and self._pace.reads_ticks:
            self._tick_count = commands.copy_last_ticks(buffer, 4 * self._first_tick)

    def after_submit(self) -> None:
        self._readback.submitted((self.coarsening, self._tick_count))
        for kind, batch in self._delivered:
            self._loader.release(kind, batch)
        self._loader.resume()
        if self._pace:
            self._pace.submitted()

    def note_pressure(self, load: float) -> None:
        """Of the frame that `status` is from."""
        self._supplies[0].bands["lists"] = band_for_work(load / _FULLEST_LIST, self._heard_coarsening)

    def settle(self, pressure_of: Callable[[U32_1D], float] | None = None) -> bool:
        """Waits for the frame, and loads all that it wanted. Returns whether it has to be drawn again."""
        self._readback.drain()
        with self._commands.frame():
            for supply in self._supplies:
                supply.store.ask(self._commands, None)
        parts = [self._gpu.read(it.store.wanted, np.uint32, it.store.wanted.size // 4) for it in self._supplies]
        self._hear(np.concatenate(parts), None, self.coarsening)
        if pressure_of:
            self.note_pressure(pressure_of(self.status))
        self._rounds += 1
        self._loader.rank_now(self._demands())
        changes = [supply.rest(may_fall=self._rounds <= _FREE_ROUNDS) for supply in self._supplies]
        if any(changes):
            self._loader.rank_now(self._demands())
        has_changed = self._load_now() or any(changes)
        # Culling finds what is hidden from the frame before. Where that decides what fits, it must be this picture too.
        is_in_doubt = self._supplies[0].is_short and not self._is_repeat
        is_stale = (has_changed or is_in_doubt) and self._rounds < MOST_ROUNDS
        self._is_settled, self._is_repeat, self._rounds = True, is_stale and not has_changed, self._rounds * is_stale
        return is_stale

    def statistics(self) -> dict[str, Any]:
        """Of the geometry, with the same of each other store under its name."""
        figures: dict[str, Any] = self._supplies[0].statistics(self._geometry.unbudgeted_words)
        figures |= {"ram_bytes": self._cache.ram_bytes, "peak_ram_bytes": self._cache.peak_ram_bytes}
        return figures | {supply.store.name: supply.statistics() for supply in self._supplies[1:]}

    def _demands(self) -> list[Demand]:
        return [supply.demand for supply in self._supplies] + [each.demand for each in self._pantries]

    def _collect(self) -> bool:
        """Returns whether other pages are wanted than were."""
        is_new = False
        for (words, frame, seconds), (coarsening, tick_count) in self._readback.collect():
            if self._pace:
                ticks = words[self._first_tick :].view(np.int64)[:tick_count]
                self._supplies[0].bands["time"] = self._pace.note(seconds, coarsening, ticks, self._heard_coarsening)
            self._hear(words, frame, coarsening)
            is_new |= self._loader.ask(self._demands())
        if is_new:
            self._readback.await_frames(self._frames_to_ask - 1)
        return is_new

    def _hear(self, words: U32_1D, frame: int | None, coarsening: float) -> None:
        for supply in self._supplies:
            supply.hear(words, frame)
        self.status, self._heard_coarsening = words[self.first_status :][:STATUS_WORDS], coarsening

    def _load_now(self) -> bool:
        """Returns whether that changed anything."""

        def deliver(kind: int, batch: Batch) -> None:
            with self._commands.frame():
                self._supplies[kind].deliver(self._commands.encoder, batch)

        self._loader.load_now(deliver)
        return any([supply.finish() for supply in self._supplies])  # noqa: C419
