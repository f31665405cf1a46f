"""Runs stages on demand: from memory, else from the disk cache, else for real, and keeps their times."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from polykiln.core.progress import Progress
from polykiln.pipeline.cache import StageCache
from polykiln.pipeline.observer import Observer

Result = TypeVar("Result")


@dataclass
class _Slot:
    key: str
    lock: threading.Lock = field(default_factory=threading.Lock)
    value: Any = None


class Memory:
    """The latest result of each stage. `--watch` keeps one of these from build to build."""

    def __init__(self) -> None:
        self._slots: dict[str, _Slot] = {}
        self._source_key: str | None = None
        self._lock = threading.Lock()

    def turn_to(self, source_key: str) -> None:
        """Forget another source's results now, so that two high polys are never held at once."""
        if source_key != self._source_key:
            self._slots, self._source_key = {}, source_key

    def slot(self, name: str, key: str) -> _Slot:
        with self._lock:
            if name not in self._slots or self._slots[name].key != key:
                self._slots[name] = _Slot(key)
            return self._slots[name]


class Stages:
    def __init__(self, memory: Memory, cache: StageCache | None, observer: Observer) -> None:
        self._memory = memory
        self._cache = cache
        self._observer = observer
        self._lock = threading.Lock()
        self._reused: dict[str, None] = {}
        self.seconds: dict[str, float] = {}
        self.cache_fault: OSError | None = None
        self.attempt = ""  # shown after each stage, where a build runs them more than once

    @property
    def reused(self) -> list[str]:
        """The stages whose work an earlier build had done."""
        return [name for name in self._reused if name not in self.seconds]

    def pull(
        self,
        slot_name: str,
        key: str,
        compute: Callable[[], Result],
        *,
        covers: tuple[str, ...] = (),
        store: bool = True,
        is_worth_storing: Callable[[Result], bool] = lambda _: True,
    ) -> Result:
        """The result for `key`, computed at most once whichever threads ask. `covers` names the stages it spares."""
        slot = self._memory.slot(slot_name, key)
        cache = self._cache if store else None
        with slot.lock:
            if slot.value is None and cache:
                slot.value = cache.load(key)
            if slot.value is not None:
                self.note_reused(covers)
                return cast(Result, slot.value)
            slot.value = value = compute()
        if cache and is_worth_storing(value):
            try:
                cache.store(key, value)
            except OSError as error:
                self.cache_fault = error
        return value

    def note_reused(self, names: tuple[str, ...]) -> None:
        with self._lock:
            self._reused |= dict.fromkeys(names)

    @contextlib.contextmanager
    def running(self, name: str, detail: str = "") -> Iterator[Progress]:
        """Show and time a stage. Stages overlap, so their seconds may sum to more than the build's."""
        start = time.perf_counter()
        label = " ".join(filter(None, (name, detail, self.attempt and f"({self.attempt})")))
        with self._observer.task(label) as progress:
            yield progress
        with self._lock:
            self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start
