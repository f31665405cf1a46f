"""How near the GPU's frames come to their budget of time."""

import statistics
import threading
import time
from collections import deque
from collections.abc import Callable

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.timers import total_milliseconds
from polykiln.runtime.streaming.governor import Band, band_for_work

# Of the budget, so that the frames' scatter stays under it too.
_AIM = 0.92
# One slow frame, as when a pipeline is compiled, is no reason to coarsen.
_FRAMES_HEEDED = 5
_POLL_SECONDS = 0.0005


class FrameTimes:
    def __init__(self, budget_ms: float) -> None:
        self._budget_ms = budget_ms
        self._bands = deque([Band()] * _FRAMES_HEEDED, _FRAMES_HEEDED)

    def note(self, milliseconds: float, coarsening: float) -> Band:
        self._bands.append(band_for_work(max(milliseconds, 0) / (_AIM * self._budget_ms), coarsening))
        return statistics.median_low(self._bands)


class Pace:
    """Times frames by the GPU's ticks. With none, a thread looks often, while `poll` is true, to see each one done."""

    def __init__(self, gpu: Gpu, budget_ms: float, poll: Callable[[], bool], *, may_read_ticks: bool) -> None:
        self._gpu, self._times, self._band = gpu, FrameTimes(budget_ms), Band()
        self._poll, self._has_work, self._is_closed = poll, threading.Event(), False
        self.reads_ticks = may_read_ticks and "timestamp-query" in gpu.features
        if not self.reads_ticks:
            threading.Thread(target=self._run, name="polykiln-watcher", daemon=True).start()

    def note(self, seconds: float, coarsening: float, earlier_ticks: Array, earlier_coarsening: float) -> Band:
        """Of a frame that was seen to take so long, and brought the ticks of the one before."""
        if not self.reads_ticks:
            self._band = self._times.note(1000 * seconds, coarsening)
        elif len(earlier_ticks):
            self._band = self._times.note(total_milliseconds(self._gpu, earlier_ticks), earlier_coarsening)
        return self._band

    def submitted(self) -> None:
        self._has_work.set()

    def close(self) -> None:
        self._is_closed = True
        self._has_work.set()

    def _run(self) -> None:
        while self._has_work.wait() and not self._is_closed:
            self._has_work.clear()
            while not self._is_closed and self._poll():
                time.sleep(_POLL_SECONDS)
