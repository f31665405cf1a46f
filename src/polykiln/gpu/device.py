"""The wgpu device of a bake's worker process."""

import math
import threading
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import wgpu

from polykiln.gpu.adapters import all_adapters, best_adapter
from polykiln.gpu.limits import limits_within
from polykiln.gpu.protocol import (
    INVOCATIONS_PER_ROW,
    LANE_BYTES,
    LANES,
    PARAMETER_BYTES,
    SCRATCH_BYTES,
    WORKGROUP_SIZE,
    Adapter,
    Dispatch,
    GpuError,
)

_USAGE = wgpu.BufferUsage


class _Lane(NamedTuple):
    shared: memoryview
    parameters: wgpu.GPUBuffer
    inputs: wgpu.GPUBuffer
    outputs: wgpu.GPUBuffer
    readback: wgpu.GPUBuffer
    group: wgpu.GPUBindGroup


class Device:
    """Each public method answers one kind of request, and is given the lane that it came by."""

    def __init__(self, shared: memoryview) -> None:
        self._shared = shared
        self._buffers: list[wgpu.GPUBuffer] = []
        self._pipelines: dict[str, wgpu.GPUComputePipeline] = {}
        self._groups: dict[tuple[int, ...], wgpu.GPUBindGroup] = {}
        self._lock = threading.Lock()

    def open(self, lane: int, allow_software: bool) -> Adapter | None:
        adapter = best_adapter(all_adapters(), allow_software=allow_software)
        if adapter is None:
            return None
        self._device: wgpu.GPUDevice = adapter.request_device_sync(required_limits=limits_within(adapter.limits))
        self._lane_layout = self._layout(["uniform", "read-only-storage", "storage", "storage"])
        # One dispatch runs at a time, so the lanes can share this.
        scratch = self._device.create_buffer(size=SCRATCH_BYTES, usage=_USAGE.STORAGE)
        self._lanes = [self._new_lane(index, scratch) for index in range(LANES)]
        limits = self._device.limits
        return Adapter(
            f"{adapter.info['device']} ({adapter.info['backend_type']})",
            min(limits["max-buffer-size"], limits["max-storage-buffer-binding-size"]),
        )

    def compile(self, lane: int, source: str, entry_points: Sequence[str], buffer_count: int) -> None:
        module = self._device.create_shader_module(code=source)
        layouts = [self._lane_layout, self._layout(["read-only-storage"] * buffer_count)]
        layout = self._device.create_pipeline_layout(bind_group_layouts=layouts)
        for name in entry_points:
            stage = {"module": module, "entry_point": name}
            self._pipelines[name] = self._device.create_compute_pipeline(layout=layout, compute=stage)

    def allocate(self, lane: int, size: int) -> int:
        try:
            buffer = self._device.create_buffer(size=size, usage=_USAGE.STORAGE | _USAGE.COPY_DST)
        except wgpu.GPUError as error:  # wgpu reports a full device as a validation error too
            raise GpuError(f"it has no room for {size / 1e6:,.0f} MB more") from error
        with self._lock:
            self._buffers.append(buffer)
            return len(self._buffers) - 1

    def write(self, lane: int, buffer: int, offset: int, size: int) -> None:
        own = self._lanes[lane]
        self._device.queue.write_buffer(self._buffers[buffer], offset, own.shared[:size])
        # Waiting frees wgpu's staging copy, which would otherwise grow as large as all that is written.
        self._finish(self._device.create_command_encoder(), own, 4)
        own.readback.unmap()

    def run(
        self, lane: int, dispatches: Sequence[Dispatch], parameters: bytes, input_bytes: int, output_bytes: int
    ) -> float:
        """Returns the seconds for which the GPU was busy."""
        own, device = self._lanes[lane], self._device
        device.queue.write_buffer(own.parameters, 0, parameters)
        device.queue.write_buffer(own.inputs, 0, own.shared[:input_bytes])
        encoder = device.create_command_encoder()
        work = encoder.begin_compute_pass()
        work.set_bind_group(0, own.group)
        for dispatch in dispatches:
            work.set_pipeline(self._pipelines[dispatch.entry_point])
            work.set_bind_group(1, self._group_of(dispatch.buffers))
            across = min(dispatch.invocations, INVOCATIONS_PER_ROW)
            work.dispatch_workgroups(math.ceil(across / WORKGROUP_SIZE), math.ceil(dispatch.invocations / across))
        work.end()
        seconds = self._finish(encoder, own, output_bytes)
        mapped = own.readback.read_mapped(0, output_bytes, copy=False)
        np.copyto(np.asarray(own.shared[:output_bytes]), np.asarray(mapped))  # NumPy copies without the GIL
        own.readback.unmap()
        return seconds

    def _finish(self, encoder: wgpu.GPUCommandEncoder, lane: _Lane, output_bytes: int) -> float:
        """Run the commands and map the outputs. One lane does so at a time, so the seconds are its own."""
        encoder.copy_buffer_to_buffer(lane.outputs, 0, lane.readback, 0, output_bytes)
        commands = encoder.finish()
        with self._lock:
            start = time.perf_counter()
            self._device.queue.submit([commands])
            lane.readback.map_sync("READ_NOSYNC", 0, output_bytes)  # plain "READ" submits once more
            return time.perf_counter() - start

    def _new_lane(self, index: int, scratch: wgpu.GPUBuffer) -> _Lane:
        create = self._device.create_buffer
        parameters = create(size=PARAMETER_BYTES, usage=_USAGE.UNIFORM | _USAGE.COPY_DST)
        inputs = create(size=LANE_BYTES, usage=_USAGE.STORAGE | _USAGE.COPY_DST)
        outputs = create(size=LANE_BYTES, usage=_USAGE.STORAGE | _USAGE.COPY_SRC)
        readback = create(size=LANE_BYTES, usage=_USAGE.MAP_READ | _USAGE.COPY_DST)
        group = self._bind(self._lane_layout, [parameters, inputs, outputs, scratch])
        return _Lane(self._shared[index * LANE_BYTES :][:LANE_BYTES], parameters, inputs, outputs, readback, group)

    def _group_of(self, buffers: tuple[int, ...]) -> wgpu.GPUBindGroup:
        if buffers not in self._groups:
            layout = self._layout(["read-only-storage"] * len(buffers))
            self._groups[buffers] = self._bind(layout, [self._buffers[index] for index in buffers])
        return self._groups[buffers]

    def _layout(self, kinds: Sequence[str]) -> wgpu.GPUBindGroupLayout:
        entries = [
            {"binding": index, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": kind}}
            for index, kind in enumerate(kinds)
        ]
        return self._device.create_bind_group_layout(entries=entries)

    def _bind(self, layout: wgpu.GPUBindGroupLayout, buffers: Sequence[wgpu.GPUBuffer]) -> wgpu.GPUBindGroup:
        entries = [{"binding": index, "resource": {"buffer": buffer}} for index, buffer in enumerate(buffers)]
        return self._device.create_bind_group(layout=layout, entries=entries)
