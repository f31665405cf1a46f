"""Work on a few chunks at a time, which keeps the rest of them out of memory."""

import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

from polykiln.core.parallel import Background, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")
Awaited = TypeVar("Awaited", covariant=True)

# More threads than this share the work within each chunk.
_MOST_CHUNKS_AT_ONCE = 8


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
