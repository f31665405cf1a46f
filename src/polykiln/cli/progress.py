"""Progress on stderr: bars on a terminal, plain lines anywhere else."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from polykiln.core.progress import Progress
from polykiln.pipeline.observer import Observer

if TYPE_CHECKING:
    import rich.progress

# A log needs to show only that a long task is still moving.
_SECONDS_BETWEEN_LINES = 3.0


@contextlib.contextmanager
def showing_progress() -> Iterator["Lines"]:
    observer = Bars() if sys.stderr.isatty() else Lines()
    try:
        yield observer
    except BaseException:
        observer.finish(has_failed=True)
        raise
    observer.finish(has_failed=False)


class Lines(Observer):
    """Lines wait a moment before they are shown, so that input which is quickly refused gets its one line alone."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._start: float | None = None
        self._waiting: list[str] = []

    def announce(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    @contextlib.contextmanager
    def task(self, label: str) -> Iterator[Progress]:
        start = last_line = time.perf_counter()
        self._start = self._start or start

        def advance(share_done: float) -> None:
            nonlocal last_line
            if time.perf_counter() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.perf_counter()
                self._add(f"{label}: {share_done:.0%}")

        yield advance
        self._add(f"{label}: {time.perf_counter() - start:.2f} s")

    def _add(self, line: str) -> None:
        with self._lock:
            if self._start is None:  # background work that outlived a failed build
                return
            self._waiting.append(f"{line}\n")
            if time.perf_counter() - self._start > _SECONDS_BETWEEN_LINES:
                sys.stderr.writelines(self._waiting)
                self._waiting = []

    def finish(self, *, has_failed: bool) -> None:
        """Make way for other output."""
        with self._lock:
            if not has_failed:
                sys.stderr.writelines(self._waiting)
            self._start, self._waiting = None, []


class Bars(Lines):
    def __init__(self) -> None:
        super().__init__()
        self._bars: rich.progress.Progress | None = None

    @contextlib.contextmanager
    def task(self, label: str) -> Iterator[Progress]:
        with self._lock:
            bars = self._bars = self._bars or _start_bars()
        task = bars.add_task(label, total=None)
        yield lambda share_done: bars.update(task, total=1.0, completed=min(share_done, 0.999))
        bars.update(task, total=1.0, completed=1.0)

    def finish(self, *, has_failed: bool) -> None:
        with self._lock:
            if self._bars:
                self._bars.stop()
            self._bars = None


def _start_bars() -> "rich.progress.Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bars.start()
    return bars
