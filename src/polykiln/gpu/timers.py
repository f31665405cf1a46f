"""A frame's commands, with the GPU's time for each pass."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.passes import Attachments, ComputePass, Descriptor, RenderPass

_MOST_PASSES = 96
TICK_BYTES = 16 * _MOST_PASSES


class Commands:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._names: list[str] = []
        self._queries: Any = None
        if "timestamp-query" in gpu.features:
            self._queries = gpu.device.create_query_set(type="timestamp", count=2 * _MOST_PASSES)
            self._ticks = gpu.buffer("frame", TICK_BYTES, "QUERY_RESOLVE")
        self.encoder: Any = None
        self._last_tick_count = 0
        self._descriptors: dict[tuple[int, Attachments | None], Descriptor] = {}

    @contextlib.contextmanager
    def frame(self) -> Iterator[None]:
        self._last_tick_count = 2 * len(self._names)
        self._names, self.encoder = [], self._gpu.device.create_command_encoder()
        yield
        if self._queries and self._names:
            self.encoder.resolve_query_set(self._queries, 0, 2 * len(self._names), self._ticks, 0)
        self._gpu.device.queue.submit([self.encoder.finish()])

    def computing(self, name: str) -> ComputePass:
        return ComputePass(self.encoder, self._descriptor(name, None))

    def drawing(self, name: str, attachments: Attachments) -> RenderPass:
        return RenderPass(self.encoder, self._descriptor(name, attachments))

    def _descriptor(self, name: str, attachments: Attachments | None) -> Descriptor:
        number = len(self._names)
        is_timed = self._queries is not None and number < _MOST_PASSES
        if is_timed:
            self._names.append(name)
        if (key := (number, attachments)) not in self._descriptors:
            self._descriptors[key] = Descriptor(attachments, self._queries if is_timed else None, 2 * number)
        return self._descriptors[key]

    def forget_attachments(self) -> None:
        """So that views which are no longer drawn into can be freed."""
        self._descriptors.clear()

    def copy_last_ticks(self, buffer: Any, offset: int) -> int:
        """Within a frame, those of the frame before it, to be read without waiting. Returns how many they are."""
        self.encoder.copy_buffer_to_buffer(self._ticks, 0, buffer, offset, TICK_BYTES)
        return self._last_tick_count

    def milliseconds(self) -> dict[str, float] | None:
        """Of the last frame, which it waits for: by the passes' names, and the `total`. None with no timestamps."""
        if not self._names:
            return None
        ticks = self._gpu.read(self._ticks, np.int64, 2 * len(self._names)).reshape(-1, 2)
        scale, times = _tick_nanoseconds(self._gpu) / 1e6, dict.fromkeys(self._names, 0.0)
        for name, span in zip(self._names, (np.diff(ticks)[:, 0] * _were_timed(ticks)).tolist(), strict=True):
            times[name] += span * scale
        return times | {"total": total_milliseconds(self._gpu, ticks)}


def total_milliseconds(gpu: Gpu, ticks: Array) -> float:
    pairs = ticks.reshape(-1, 2)
    timed = pairs[_were_timed(pairs)]
    return float(np.ptp(timed)) * _tick_nanoseconds(gpu) / 1e6 if len(timed) else 0.0


def _were_timed(pairs: Array) -> Array:
    """WebGPU allows a pass's clock to run backwards, and a driver may leave an empty pass unsampled."""
    return np.asarray((pairs[:, 0] > 0) & (pairs[:, 1] >= pairs[:, 0]))


def _tick_nanoseconds(gpu: Gpu) -> float:
    """wgpu gives raw ticks, and its binding has no call for their length."""
    from wgpu.backends.wgpu_native._ffi import lib

    return float(lib.wgpuQueueGetTimestampPeriod(gpu.device.queue._internal))
