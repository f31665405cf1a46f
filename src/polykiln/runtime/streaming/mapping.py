"""Buffers that the CPU reads or fills without ever waiting for the GPU.

wgpu's own `map_async` has a thread wait in the device until the buffer is ready, where it holds up calls from other
threads. So this maps through the C interface, and the answer comes with some later poll or submission.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from wgpu.backends.wgpu_native._ffi import ffi, lib

from polykiln.core.arrays import U32_1D
from polykiln.gpu.context import Gpu


class Mappable:
    def __init__(self, gpu: Gpu, size: int, *, is_read: bool, clock: Callable[[], float] = time.perf_counter) -> None:
        usage = "MAP_READ|COPY_DST" if is_read else "MAP_WRITE|COPY_SRC"
        self.buffer = gpu.device.create_buffer(label="paging", size=size, usage=usage)
        self.words: U32_1D | None = None  # the buffer's own memory, while it is mapped
        self.is_pending = False
        self.asked_at = self.answered_at = 0.0
        self._mode, self._clock = lib.WGPUMapMode_Read if is_read else lib.WGPUMapMode_Write, clock
        self._request = ffi.new("WGPUBufferMapCallbackInfo *")
        self._request.mode, self._request.callback = lib.WGPUCallbackMode_AllowProcessEvents, _CALLBACK
        self._request.userdata1 = ffi.cast("void *", id(self))

    def map(self) -> None:
        """It is mapped once the GPU has finished with it."""
        self.is_pending, self.asked_at, _PENDING[id(self)] = True, self._clock(), self
        lib.wgpuBufferMapAsync(self.buffer._internal, self._mode, 0, self.buffer.size, self._request[0])

    def unmap(self) -> None:
        if self.words is not None:
            self.words = None
            lib.wgpuBufferUnmap(self.buffer._internal)

    def answer(self, status: int) -> None:
        self.answered_at = self._clock()
        if status == lib.WGPUMapAsyncStatus_Success:
            start = lib.wgpuBufferGetMappedRange(self.buffer._internal, 0, self.buffer.size)
            self.words = np.frombuffer(ffi.buffer(start, self.buffer.size), np.uint32)
        self.is_pending = False


def poll(gpu: Gpu, *, waits: bool = False) -> None:
    """Has the device give the answers that are due. Any thread may."""
    lib.wgpuDevicePoll(gpu.device._internal, waits, ffi.NULL)


def _on_answer(status: int, _message: Any, owner: Any, _unused: Any) -> None:
    if _PENDING:  # a device that is freed as Python ends answers after this module has gone
        _PENDING.pop(int(ffi.cast("intptr_t", owner))).answer(status)


# They are kept alive until the device has answered.
_PENDING: dict[int, Mappable] = {}
_CALLBACK = ffi.callback("void(WGPUMapAsyncStatus, WGPUStringView, void *, void *)", _on_answer)
