"""The frame's side of paging: it hands over what the last frames asked for, and takes what the loader has staged."""

import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import U32_1D
from polykiln.gpu.context import Gpu
from polykiln.gpu.timers import TICK_BYTES, Commands, total_milliseconds
from polykiln.runtime.clusters.packing import Shelved
from polykiln.runtime.pieces import Pools
from polykiln.runtime.streaming.cache import Demand, PageCache
from polykiln.runtime.streaming.frame_times import FrameTimes, Watcher
from polykiln.runtime.streaming.geometry import STATUS_WORDS, GeometryStore
from polykiln.runtime.streaming.governor import band_for_work
from polykiln.runtime.streaming.loader import Loader
from polykiln.runtime.streaming.readback import Readback
from polykiln.runtime.streaming.staging import Batch
from polykiln.runtime.streaming.store import Store
from polykiln.runtime.streaming.supply import Supply
from polykiln.runtime.world import Budgets

_FULLEST_LIST = 0.8
# What is drawn hides what is asked for, so settling could go round in circles. After the first count of rounds the
# coarsening only rises, and after the second the picture stands.
_FREE_ROUNDS, _MOST_ROUNDS = 4, 8


class _Drawn(NamedTuple):
    frame: int | None
    coarsening: float
    tick_count: int = 0  # of the frame before it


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
        self._gpu, self._budgets, self._clock = gpu, budgets, clock or time.perf_counter
        self._geometry = GeometryStore(gpu, pools, models, budgets.geometry_bytes)
        self.first_state, self.wanted = self._geometry.first_state, self._geometry.wanted
        self.first_status = len(self._geometry.stock.sizes)
        self.status: U32_1D = np.zeros(STATUS_WORDS, np.uint32)
        self._times = FrameTimes(budgets.frame_ms) if budgets.frame_ms else None
        self._reads_ticks = bool(self._times) and clock is None and "timestamp-query" in gpu.features
        self._heard = _Drawn(0, 1.0)  # the frame that `status` is from
        self._drawn: _Drawn | None = None  # this frame, if it is to be read
        self._frame = self._last_heard = self._awaited = self._rounds = 0
        self._is_settled, self._is_repeat, self._was_idle = False, False, True

    def upload(self, indices: Any, *others: Store) -> None:
        """With the stores of any other kinds of page."""
        self._geometry.lie_in(indices)
        stores: list[Store] = [self._geometry, *others]
        self._cache = PageCache([store.stock for store in stores], self._budgets.ram_bytes)
        self.warnings = self._cache.warnings
        *firsts, self._first_tick = np.cumsum([0, *(store.wanted.size // 4 for store in stores)]).tolist()
        self._supplies = list(map(Supply, stores, self._cache.residencies, firsts))
        self._frames_to_ask = max(store.frames_to_ask for store in stores)
        self._loader = Loader(self._cache, [supply.staging for supply in self._supplies])
        self._readback: Readback[_Drawn] = Readback(self._gpu, 4 * self._first_tick + TICK_BYTES, self._clock)
        self._commands = Commands(self._gpu)
        self._delivered: list[tuple[int, Batch]] = []
        self._loader.rank_now(self._demands())
        self._load_now()
        self._watcher = Watcher(self._readback.poll) if self._times and not self._reads_ticks else None
        self._closers = [weakref.finalize(self, each.close) for each in (self._loader, self._watcher) if each]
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
        self._was_idle = not is_changing and self._last_heard >= self._awaited
        return not self._was_idle

    def pause(self) -> None:
        """Until the frame is submitted. The sooner it is called, the less the frame waits for the loader."""
        self._loader.pause()

    def before_frame(self, commands: Commands) -> None:
        self.pause()
        if self._loader.failure:
            raise self._loader.failure
        self._frame += 1
        has_changed, self._was_idle = self._was_idle, False  # a frame that was not asked for may show anything
        if self._is_settled:
            self._is_settled, self._delivered = False, []
        else:
            self._rounds = 0
            self._collect()
            self._deliver(commands)
            has_changed |= any([supply.advance() for supply in self._supplies])  # noqa: C419
        if has_changed:
            self._await()
        for supply in self._supplies:
            commands.encoder.clear_buffer(supply.store.wanted)

    def after_passes(self, commands: Commands) -> None:
        self._drawn = None
        if (buffer := self._readback.next_buffer) is None:
            return
        for supply in self._supplies:
            wanted = supply.store.wanted
            supply.store.ask(commands, self._frame)
            commands.encoder.copy_buffer_to_buffer(wanted, 0, buffer, 4 * supply.first_word, wanted.size)
        tick_count = commands.copy_last_ticks(buffer, 4 * self._first_tick) if self._reads_ticks else 0
        self._drawn = _Drawn(self._frame, self.coarsening, tick_count)

    def after_submit(self) -> None:
        if self._drawn:
            self._readback.submitted(self._drawn)
        for kind, batch in self._delivered:
            self._loader.release(kind, batch)
        self._loader.resume()
        if self._watcher:
            self._watcher.wake()

    def note_pressure(self, load: float) -> None:
        """Of the frame that `status` is from."""
        self._supplies[0].bands["lists"] = band_for_work(load / _FULLEST_LIST, self._heard.coarsening)

    def settle(self, pressure_of: Callable[[U32_1D], float] | None = None) -> bool:
        """Waits for the frame, and loads all that it wanted. Returns whether it has to be drawn again."""
        for _ in self._readback.collect(waits=True):
            pass
        with self._commands.frame():
            for supply in self._supplies:
                supply.store.ask(self._commands, None)
        parts = [self._gpu.read(it.store.wanted, np.uint32, it.store.wanted.size // 4) for it in self._supplies]
        self._hear(np.concatenate(parts), _Drawn(None, self.coarsening))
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
        is_stale = (has_changed or is_in_doubt) and self._rounds < _MOST_ROUNDS
        self._is_settled, self._is_repeat, self._rounds = True, is_stale and not has_changed, self._rounds * is_stale
        self._last_heard = self._awaited = self._frame
        return is_stale

    def statistics(self) -> dict[str, Any]:
        """Of the geometry, with the same of any textures under `tiles`."""
        figures: dict[str, Any] = self._supplies[0].statistics(self._geometry.unbudgeted_words)
        figures |= {"ram_bytes": self._cache.ram_bytes, "peak_ram_bytes": self._cache.peak_ram_bytes}
        return figures | {supply.store.name: supply.statistics() for supply in self._supplies[1:]}

    def close(self) -> None:
        for close in self._closers:
            close()

    def _demands(self) -> list[Demand]:
        return [supply.demand for supply in self._supplies]

    def _await(self) -> None:
        self._awaited = self._frame + self._frames_to_ask - 1

    def _deliver(self, commands: Commands) -> None:
        self._delivered = [(kind, batch) for kind, batch in enumerate(self._loader.batches) if batch]
        for kind, batch in self._delivered:
            self._supplies[kind].deliver(commands.encoder, batch)

    def _collect(self) -> None:
        for feedback, drawn, seconds in self._readback.collect():
            if self._times and (drawn.tick_count or not self._reads_ticks):
                ticks = feedback[self._first_tick :].view(np.int64)[: drawn.tick_count]
                milliseconds = total_milliseconds(self._gpu, ticks) if len(ticks) else 1000 * seconds
                coarsening = (self._heard if len(ticks) else drawn).coarsening
                self._supplies[0].bands["time"] = self._times.note(milliseconds, coarsening)
            self._hear(feedback, drawn)
            self._last_heard = drawn.frame or 0
            if self._loader.ask(self._demands()):
                self._await()

    def _hear(self, feedback: U32_1D, drawn: _Drawn) -> None:
        for supply in self._supplies:
            supply.hear(feedback, drawn.frame)
        self.status, self._heard = feedback[self.first_status :][:STATUS_WORDS], drawn

    def _load_now(self) -> bool:
        """Returns whether that changed anything."""

        def deliver(kind: int, batch: Batch) -> None:
            with self._commands.frame():
                self._supplies[kind].deliver(self._commands.encoder, batch)

        self._loader.load_now(deliver)
        return any([supply.finish() for supply in self._supplies])  # noqa: C419
