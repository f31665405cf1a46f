"""What waits on disk during a build, and the bounded queue that keeps the rest of it out of memory."""

import contextlib
import functools
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import Background, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")
Awaited = TypeVar("Awaited", covariant=True)

# More threads than this share the work within each chunk.
_MOST_CHUNKS_AT_ONCE = 8


class Spill:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._counts: dict[str, int] = {}

    def add(self, name: str, *arrays: Array) -> None:
        """After any that the name has already. Each name is for one thread at a time."""
        with (self.folder / name).open("ab") as file:
            for array in arrays:
                np.save(file, array)
        self._counts[name] = self._counts.get(name, 0) + len(arrays)

    def take(self, name: str) -> list[Array]:
        """All that were added under the name, which then has none."""
        if not (count := self._counts.pop(name, 0)):
            return []
        with (self.folder / name).open("rb") as file:
            arrays = [np.load(file) for _ in range(count)]
        (self.folder / name).unlink()
        return arrays


@contextlib.contextmanager
def spilling() -> Iterator[Spill]:
    try:
        with tempfile.TemporaryDirectory(prefix="polykiln-", ignore_cleanup_errors=True) as folder:
            yield Spill(Path(folder))
    except OSError as error:
        cause = f"its chunks cannot be kept in the temporary folder: {error.strerror or error}"
        raise PolykilnError(f"{cause}. Set TMPDIR to a folder with more room.") from None


class Pending(Protocol[Awaited]):
    def result(self) -> Awaited: ...


def in_order(started: Iterable[Pending[Result]], width: int) -> Iterator[Result]:
    """`started` is drawn on only as results are taken, so that no more than `width` are under way."""
    waiting: deque[Pending[Result]] = deque()
    for each in started:
        waiting.append(each)
        if len(waiting) >= width:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def few_at_a_time(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    started = (Background(functools.partial(function, item)) for item in items)
    return in_order(started, min(thread_count(), _MOST_CHUNKS_AT_ONCE))
