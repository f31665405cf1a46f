"""How near the GPU's frames come to their budget of time."""

import statistics
import threading
import time
from collections import deque
from collections.abc import Callable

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


class Watcher:
    """With no timestamps, a frame is timed until it is seen to be done, so this looks often while `poll` is true."""

    def __init__(self, poll: Callable[[], bool]) -> None:
        self._poll, self._has_work, self._is_closed = poll, threading.Event(), False
        threading.Thread(target=self._run, name="polykiln-watcher", daemon=True).start()

    def wake(self) -> None:
        self._has_work.set()

    def close(self) -> None:
        self._is_closed = True
        self._has_work.set()

    def _run(self) -> None:
        while self._has_work.wait() and not self._is_closed:
            self._has_work.clear()
            while not self._is_closed and self._poll():
                time.sleep(_POLL_SECONDS)
