"""The one thread pool. Work is cut by its size alone, so results never depend on the number of threads."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from polykiln.core.kernels import Kernel

Item = TypeVar("Item")
Result = TypeVar("Result")

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_threads = _CORES
_pool = ThreadPoolExecutor(_threads, "polykiln")


def thread_count() -> int:
    return _threads


@contextlib.contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Limit the pool to `count` threads; None leaves it as it is."""
    global _threads, _pool
    before = _threads, _pool
    if count is not None:
        _threads, _pool = count, ThreadPoolExecutor(count, "polykiln")
    try:
        yield
    finally:
        _threads, _pool = before


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`function` of each item, in order. The caller works too, so calls may nest without deadlock."""
    pending = list(enumerate(items))[::-1]
    results: list[Any] = [None] * len(pending)
    taking = threading.Lock()

    def work() -> None:
        try:
            while True:
                with taking:
                    if not pending:
                        return
                    index, item = pending.pop()
                results[index] = function(item)
        except BaseException:
            with taking:
                pending.clear()
            raise

    assistants = [_pool.submit(work) for _ in range(min(_threads, len(pending)) - 1)]
    try:
        work()
    finally:
        errors = [assistant.exception() for assistant in assistants if not assistant.cancel()]
    for error in filter(None, errors):
        raise error
    return results


def ranges(count: int, grain: int) -> list[tuple[int, int]]:
    return [(start, min(start + grain, count)) for start in range(0, count, grain)]


def run_ranges(kernel: Kernel[..., Result], count: int, *arguments: Any, grain: int = 65_536) -> list[Result]:
    """Call `kernel(start, stop, *arguments)` on all cores, for ranges that cover `count` items."""
    words = kernel.pack(arguments, skip=2)
    return parallel_map(lambda span: kernel.call_packed(*span, *words), ranges(count, grain))


class Background(Generic[Result]):
    """Work that overlaps the caller's. If it has not started when its result is wanted, the caller does it."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work = work
        self._future: Future[Result] = _pool.submit(work) if _threads > 1 else Future()
        self._claiming = threading.Lock()

    def result(self) -> Result:
        with self._claiming:
            if self._future.cancel():
                value = self._work()
                self._future = Future()
                self._future.set_result(value)
        return self._future.result()
