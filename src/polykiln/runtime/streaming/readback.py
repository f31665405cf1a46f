"""What a frame leaves for the CPU, which reads it once the frame is done, and does not wait for that."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from polykiln.core.arrays import U32_1D
from polykiln.gpu.context import Gpu
from polykiln.runtime.streaming.mapping import Mappable, poll

Note = TypeVar("Note")
# If the GPU falls further behind than this, some frames are not read.
_FRAMES_IN_FLIGHT = 4


class Feedback(NamedTuple):
    words: U32_1D
    frame: int
    seconds: float  # that the frame was seen to take


class Readback(Generic[Note]):
    """It is told of every frame, and numbers them from 0."""

    def __init__(self, gpu: Gpu, size: int, clock: Callable[[], float] = time.perf_counter) -> None:
        self._gpu, self.frame = gpu, 0  # the one that is being made, or else the next
        self._free = [Mappable(gpu, size, is_read=True, clock=clock) for _ in range(_FRAMES_IN_FLIGHT)]
        self._flying: deque[tuple[Mappable, int, Note]] = deque()
        self._last_finished = -np.inf
        self._heard_until = self._awaited_until = 0

    @property
    def next_buffer(self) -> Any:
        """For this frame to copy into, or None if all are in flight."""
        return self._free[-1].buffer if self._free else None

    @property
    def is_awaited(self) -> bool:
        return self._heard_until < self._awaited_until

    def await_frames(self, count: int) -> None:
        """From `frame` on."""
        self._awaited_until = max(self.frame + count, self._awaited_until)

    def submitted(self, note: Note) -> None:
        """The note comes back with the words that were copied."""
        if self._free:
            self._free[-1].map()
            self._flying.append((self._free.pop(), self.frame, note))
        self.frame += 1

    def poll(self, *, waits: bool = False) -> bool:
        """From any thread. Returns whether any frame is still unfinished."""
        poll(self._gpu, waits=waits)
        return any(slot.is_pending for slot, _, _ in tuple(self._flying))

    def collect(self) -> Iterator[tuple[Feedback, Note]]:
        """The frames that have finished, in order. It is not for use between a frame's copy and its submission."""
        if self._flying and self._flying[-1][0].is_pending:
            poll(self._gpu)
        while self._flying and not self._flying[0][0].is_pending:
            slot, frame, note = self._flying.popleft()
            self._free.append(slot)
            started, self._last_finished = max(slot.asked_at, self._last_finished), slot.answered_at
            if slot.words is not None:
                words, self._heard_until = slot.words.copy(), frame + 1
                slot.unmap()
                yield Feedback(words, frame, slot.answered_at - started), note

    def drain(self) -> None:
        """Waits for the frames in flight, and drops what they left."""
        while self._flying and self.poll(waits=True):
            pass
        for _ in self.collect():
            pass
        self._heard_until = self._awaited_until = self.frame
