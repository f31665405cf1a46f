"""Passes that go straight to wgpu's C interface. Its Python layer would take most of a frame's CPU time.

Nothing is lost but early checks: the device validates every command when the encoder is finished.
"""

from typing import Any, NamedTuple

from wgpu.backends.wgpu_native._ffi import ffi, lib


class Attachments(NamedTuple):
    """Depth is reversed, and cleared to zero. Colour is never cleared: it counts only where the depth is not zero."""

    depth: Any
    color: Any = None
    clears: bool = True
    is_depth_read_only: bool = False


class Descriptor:
    """Of a pass, made once. With a query set, the pass is timed in that query and the next."""

    def __init__(self, attachments: Attachments | None, queries: Any, first_query: int) -> None:
        self.struct = ffi.new("WGPURenderPassDescriptor *" if attachments else "WGPUComputePassDescriptor *")
        if queries:
            self.struct.timestampWrites = self._timing = ffi.new("WGPUPassTimestampWrites *")
            self._timing.querySet = queries._internal
            self._timing.beginningOfPassWriteIndex, self._timing.endOfPassWriteIndex = first_query, first_query + 1
        if attachments is None:
            return
        load = lib.WGPULoadOp_Clear if attachments.clears else lib.WGPULoadOp_Load
        self.struct.depthStencilAttachment = self._depth = ffi.new("WGPURenderPassDepthStencilAttachment *")
        self._depth.view, self._depth.depthReadOnly = attachments.depth._internal, attachments.is_depth_read_only
        if not attachments.is_depth_read_only:
            self._depth.depthLoadOp, self._depth.depthStoreOp = load, lib.WGPUStoreOp_Store
        if attachments.color:
            self.struct.colorAttachments = self._color = ffi.new("WGPURenderPassColorAttachment *")
            self.struct.colorAttachmentCount = 1
            self._color.view, self._color.depthSlice = attachments.color._internal, lib.WGPU_DEPTH_SLICE_UNDEFINED
            self._color.loadOp, self._color.storeOp = lib.WGPULoadOp_Load, lib.WGPUStoreOp_Store


class ComputePass:
    def __init__(self, encoder: Any, descriptor: Descriptor) -> None:
        self._pass = lib.wgpuCommandEncoderBeginComputePass(encoder._internal, descriptor.struct)

    def __enter__(self) -> "ComputePass":
        return self

    def __exit__(self, *_: object) -> None:
        lib.wgpuComputePassEncoderEnd(self._pass)
        lib.wgpuComputePassEncoderRelease(self._pass)

    def set_pipeline(self, pipeline: Any) -> None:
        lib.wgpuComputePassEncoderSetPipeline(self._pass, pipeline._internal)

    def set_bind_group(self, index: int, bound: Any) -> None:
        lib.wgpuComputePassEncoderSetBindGroup(self._pass, index, bound._internal, 0, ffi.NULL)

    def dispatch_workgroups(self, x: int, y: int = 1, z: int = 1) -> None:
        lib.wgpuComputePassEncoderDispatchWorkgroups(self._pass, x, y, z)

    def dispatch_workgroups_indirect(self, buffer: Any, offset: int) -> None:
        lib.wgpuComputePassEncoderDispatchWorkgroupsIndirect(self._pass, buffer._internal, offset)


class RenderPass:
    def __init__(self, encoder: Any, descriptor: Descriptor) -> None:
        self._pass = lib.wgpuCommandEncoderBeginRenderPass(encoder._internal, descriptor.struct)

    def __enter__(self) -> "RenderPass":
        return self

    def __exit__(self, *_: object) -> None:
        lib.wgpuRenderPassEncoderEnd(self._pass)
        lib.wgpuRenderPassEncoderRelease(self._pass)

    def set_pipeline(self, pipeline: Any) -> None:
        lib.wgpuRenderPassEncoderSetPipeline(self._pass, pipeline._internal)

    def set_bind_group(self, index: int, bound: Any) -> None:
        lib.wgpuRenderPassEncoderSetBindGroup(self._pass, index, bound._internal, 0, ffi.NULL)

    def set_indices(self, buffer: Any) -> None:
        lib.wgpuRenderPassEncoderSetIndexBuffer(
            self._pass, buffer._internal, lib.WGPUIndexFormat_Uint32, 0, buffer.size
        )

    def draw(self, *arguments: int) -> None:
        lib.wgpuRenderPassEncoderDraw(self._pass, *arguments)

    def draw_indexed(self, *arguments: int) -> None:
        lib.wgpuRenderPassEncoderDrawIndexed(self._pass, *arguments)

    def draw_indirect(self, buffer: Any, offset: int) -> None:
        lib.wgpuRenderPassEncoderDrawIndirect(self._pass, buffer._internal, offset)

    def draw_indexed_indirect(self, buffer: Any, offset: int) -> None:
        lib.wgpuRenderPassEncoderDrawIndexedIndirect(self._pass, buffer._internal, offset)


def clear(encoder: Any, buffer: Any, size: int | None = None) -> None:
    """All of it, or its first bytes."""
    lib.wgpuCommandEncoderClearBuffer(encoder._internal, buffer._internal, 0, buffer.size if size is None else size)


def copy(encoder: Any, source: Any, size: int, target: Any, offset: int = 0) -> None:
    """The source's first bytes."""
    lib.wgpuCommandEncoderCopyBufferToBuffer(encoder._internal, source._internal, 0, target._internal, offset, size)
