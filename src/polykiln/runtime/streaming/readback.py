"""What a frame leaves for the CPU, which reads it once the frame is done, and does not wait for that."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np

from polykiln.core.arrays import U32_1D
from polykiln.gpu.context import Gpu
from polykiln.runtime.streaming.mapping import Mappable, poll

Note = TypeVar("Note")
# If the GPU falls further behind than this, some frames are not read.
_FRAMES_IN_FLIGHT = 4


class Readback(Generic[Note]):
    def __init__(self, gpu: Gpu, size: int, clock: Callable[[], float]) -> None:
        self._gpu = gpu
        self._free = [Mappable(gpu, size, is_read=True, clock=clock) for _ in range(_FRAMES_IN_FLIGHT)]
        self._flying: deque[tuple[Mappable, Note]] = deque()
        self._last_finished = -np.inf

    @property
    def next_buffer(self) -> Any:
        """For this frame to copy into, or None if all are in flight."""
        return self._free[-1].buffer if self._free else None

    def submitted(self, note: Note) -> None:
        """The note comes back with the words that were copied."""
        self._free[-1].map()
        self._flying.append((self._free.pop(), note))

    def poll(self, *, waits: bool = False) -> bool:
        """From any thread. Returns whether any frame is still unfinished."""
        poll(self._gpu, waits=waits)
        return any(slot.is_pending for slot, _ in tuple(self._flying))

    def collect(self, *, waits: bool = False) -> Iterator[tuple[U32_1D, Note, float]]:
        """The frames that have finished, in order, with the seconds that each was seen to take."""
        while self._flying and self.poll(waits=waits) and waits:
            pass
        while self._flying and not self._flying[0][0].is_pending:
            slot, note = self._flying.popleft()
            self._free.append(slot)
            started, self._last_finished = max(slot.asked_at, self._last_finished), slot.answered_at
            if slot.words is not None:
                words = slot.words.copy()
                slot.unmap()
                yield words, note, slot.answered_at - started
