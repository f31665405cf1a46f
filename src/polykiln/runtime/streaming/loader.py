"""The thread that ranks pages, reads them, and stages them for the next frame."""

import threading
import time
from collections.abc import Callable, Sequence

import numpy as np

from polykiln.core.arrays import U32_1D
from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import parallel_map
from polykiln.runtime.streaming.cache import Demand, PageCache
from polykiln.runtime.streaming.staging import Batch, Staging

# Of reading, before it looks again at what is wanted.
_SPELL_SECONDS = 0.004
# A step that began this near the time when a frame is due would still be running, and hold that frame up.
_STEP_SECONDS = 0.0015
_PAGES_AT_ONCE = 256


class Loader:
    """The frame's thread never takes its lock, but to settle. It leaves `demands` and takes `batches`."""

    def __init__(self, cache: PageCache, stagings: Sequence[Staging]) -> None:
        self._cache, self._stagings = cache, stagings
        self.batches: list[Batch | None] = [None] * len(stagings)
        self.demands: Sequence[Demand] | None = None
        self.failure: BaseException | None = None
        self._ranked: Sequence[Demand] | None = None
        self._served: Sequence[Demand] | None = None  # for which nothing more is to enter GPU memory
        self._lock = threading.Lock()
        self._has_news, self._is_between_frames = threading.Event(), threading.Event()
        self._is_closed = False
        self._last_frame = self._next_frame = 0.0  # when it began, and when one is due
        self.thread = threading.Thread(target=self._run, name="polykiln-loader", daemon=True)

    @property
    def is_busy(self) -> bool:
        return self._served is not self.demands or any(self.batches)

    def ask(self, demands: Sequence[Demand]) -> bool:
        """Returns whether they are new."""
        if is_new := self.demands is None or not all(map(_is_same, demands, self.demands)):
            self.demands = demands
        return is_new

    def pause(self) -> None:
        """The frame gives up the GIL at every call into wgpu, and would wait each time to get it back."""
        if self._is_between_frames.is_set():
            now = time.perf_counter()
            self._next_frame, self._last_frame = 2 * now - self._last_frame, now
        self._is_between_frames.clear()

    def resume(self) -> None:
        self._is_between_frames.set()
        if self.is_busy:
            self._has_news.set()

    def release(self, kind: int, batch: Batch) -> None:
        """Once it has been submitted."""
        batch.tray.map()
        self.batches[kind] = None

    def close(self) -> None:
        """It does not wait: the thread may be stuck on the disk."""
        self._is_closed = True
        self._is_between_frames.set()
        self._has_news.set()

    def rank_now(self, demands: Sequence[Demand]) -> None:
        self._is_between_frames.set()
        with self._lock:
            self.demands = demands
            self._rank()

    def read_now(self, pages: Sequence[int]) -> list[U32_1D | None]:
        """From RAM, or else on the pool. None for each that is damaged."""
        self._is_between_frames.set()
        with self._lock:
            return self._read(pages)

    def load_now(self, deliver: Callable[[int, Batch], None]) -> None:
        """All that is to enter GPU memory, on the caller's thread and the pool."""
        cache = self._cache
        self._is_between_frames.set()
        with self._lock:
            while True:
                pages = cache.to_read(reads_ahead=False)[:_PAGES_AT_ONCE].tolist()
                self._read(pages)
                for staging in self._stagings:
                    staging.wait()
                self._stage()
                if not pages and not any(self.batches):
                    break
                for kind, batch in enumerate(self.batches):
                    if batch:
                        deliver(kind, batch)
                        self.release(kind, batch)
            self._served = self._ranked

    def _read(self, pages: Sequence[int]) -> list[U32_1D | None]:
        found = {page: self._cache.words_of(page) for page in pages}
        unread = [page for page, words in found.items() if words is None]
        for page, words in zip(unread, parallel_map(self._cache.read, unread), strict=True):
            self._cache.keep(page, words)
            found[page] = None if isinstance(words, PolykilnError) else words
        return list(found.values())

    def _run(self) -> None:
        try:
            while self._has_news.wait() and not self._is_closed:
                self._has_news.clear()
                while self._work():
                    pass
        except BaseException as error:
            self.failure = error

    def _work(self) -> bool:
        """Returns whether there may be more. It stands still between any two steps while a frame is being made."""
        cache = self._cache
        if not self._may_go_on():
            return False
        with self._lock:
            self._rank()
        self._may_go_on()
        with self._lock:
            pages = cache.to_read()[:_PAGES_AT_ONCE].tolist()
        deadline = time.perf_counter() + _SPELL_SECONDS
        for page in pages:
            if not self._may_go_on():
                return False
            words = cache.read(page)
            with self._lock:
                cache.keep(page, words)
            if time.perf_counter() > deadline:
                break
        if not self._may_go_on():
            return False
        with self._lock:
            has_staged = self._stage()
            if not any(len(each.entering) for each in cache.residencies):
                self._served = self._ranked
        return bool(pages) or has_staged

    def _may_go_on(self) -> bool:
        if abs(until := self._next_frame - time.perf_counter()) < _STEP_SECONDS:
            time.sleep(until + _STEP_SECONDS)
        return not self._is_closed and self._is_between_frames.wait() and not self._is_closed

    def _rank(self) -> None:
        if (demands := self.demands) is not self._ranked and demands:
            self._cache.rank(demands)
            self._ranked = demands

    def _stage(self) -> bool:
        has_staged = False
        for kind, staging in enumerate(self._stagings):
            if self.batches[kind] is None and staging.is_ready and (admitted := self._cache.admit(kind)):
                self._may_go_on()
                self.batches[kind], has_staged = staging.stage(*admitted), True
        return has_staged


def _is_same(one: Demand, other: Demand) -> bool:
    return one is other or (one.coarsening == other.coarsening and np.array_equal(one.urgency, other.urgency))
