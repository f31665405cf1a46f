"""Buffers that are read a few frames after they were written, so that nothing waits for the GPU.

wgpu's own `map_async` has a thread wait in the device until the buffer is ready, where it holds up the next submission
and contends for the GIL. So this maps through the C interface, and only ever asks whether the work is done.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

import numpy as np
from wgpu.backends.wgpu_native._ffi import ffi, lib

from polykiln.core.arrays import U32_1D
from polykiln.gpu.context import Gpu

Note = TypeVar("Note")
# If the GPU falls further behind than this, some frames are not read.
_FRAMES_IN_FLIGHT = 4


def _on_mapped(status: int, _message: Any, result: Any, _unused: Any) -> None:
    _MAPPING.pop(int(ffi.cast("intptr_t", result))).finish(status)


_CALLBACK = ffi.callback("void(WGPUMapAsyncStatus, WGPUStringView, void *, void *)", _on_mapped)


class _Slot:
    def __init__(self, gpu: Gpu, size: int, clock: Callable[[], float]) -> None:
        self.buffer = gpu.device.create_buffer(label="feedback", size=size, usage="MAP_READ|COPY_DST")
        self.status: int | None = None
        self.note: Any = None
        self.submitted = self.finished = 0.0
        self._clock = clock
        self._request = ffi.new("WGPUBufferMapCallbackInfo *")
        self._request.mode, self._request.callback = lib.WGPUCallbackMode_AllowProcessEvents, _CALLBACK
        self._request.userdata1 = ffi.cast("void *", id(self))

    def map(self) -> None:
        self.status, self.submitted, _MAPPING[id(self)] = None, self._clock(), self
        lib.wgpuBufferMapAsync(self.buffer._internal, lib.WGPUMapMode_Read, 0, self.buffer.size, self._request[0])

    def finish(self, status: int) -> None:
        self.finished, self.status = self._clock(), status

    def take(self) -> U32_1D:
        start = lib.wgpuBufferGetMappedRange(self.buffer._internal, 0, self.buffer.size)
        words = np.frombuffer(ffi.buffer(start, self.buffer.size), np.uint32).copy()
        lib.wgpuBufferUnmap(self.buffer._internal)
        return words


# They are kept alive until the device has answered.
_MAPPING: dict[int, _Slot] = {}


class Readback(Generic[Note]):
    def __init__(self, gpu: Gpu, size: int, clock: Callable[[], float]) -> None:
        self._device = gpu.device
        self._free = [_Slot(gpu, size, clock) for _ in range(_FRAMES_IN_FLIGHT)]
        self._flying: deque[_Slot] = deque()
        self._claimed: _Slot | None = None
        self._last_finished = -np.inf

    def claim(self) -> Any:
        """A buffer for this frame to copy into, or None if all are in flight."""
        if self._claimed is None and self._free:
            self._claimed = self._free.pop()
        return self._claimed and self._claimed.buffer

    def note(self, note: Note) -> None:
        """It comes back with that buffer's words."""
        assert self._claimed
        self._claimed.note = note

    def submitted(self) -> None:
        if self._claimed:
            self._claimed.map()
            self._flying.append(self._claimed)
            self._claimed = None

    def poll(self, *, waits: bool = False) -> bool:
        """From any thread. Returns whether any frame is still unfinished."""
        lib.wgpuDevicePoll(self._device._internal, waits, ffi.NULL)
        return any(slot.status is None for slot in tuple(self._flying))

    def collect(self, *, waits: bool = False) -> Iterator[tuple[U32_1D, Note, float]]:
        """The frames that have finished, in order, with the seconds that each was seen to take."""
        while self._flying and self.poll(waits=waits) and waits:
            pass
        while self._flying and self._flying[0].status is not None:
            slot = self._flying.popleft()
            self._free.append(slot)
            started, self._last_finished = max(slot.submitted, self._last_finished), slot.finished
            if slot.status == lib.WGPUMapAsyncStatus_Success:
                yield slot.take(), slot.note, slot.finished - started
