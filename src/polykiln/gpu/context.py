"""A device in this process, for drawing: its buffers and textures, and how much memory they take."""

import contextlib
import functools
import math
import weakref
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import wgpu
from wgpu.backends.wgpu_native._api import ffi, libf

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.gpu.adapters import all_adapters, best_adapter
from polykiln.gpu.limits import limits_within

# Each has a fallback.
_FEATURES = ("timestamp-query", "primitive-index")
_TEXEL_BYTES = {
    "rgba8unorm": 4,
    "rgba16float": 8,
    "rgba16uint": 8,
    "depth32float": 4,
    "r32float": 4,
    "rg32float": 8,
    "rg32uint": 8,
    "r32uint": 4,
    "r8unorm": 1,
    "r16float": 2,
    "rgba8snorm": 4,
    "rgba32uint": 16,
    "rgba32float": 16,
}
_STORAGE_BUFFERS = "max-storage-buffers-per-shader-stage"
_COPIED = wgpu.BufferUsage.COPY_DST | wgpu.BufferUsage.COPY_SRC
_NO_ADAPTER = (
    "there is no graphics adapter to draw with. Install your GPU's driver, with Vulkan on Linux. "
    "To draw in software, install Mesa's lavapipe: on Debian or Ubuntu, mesa-vulkan-drivers and libvulkan1."
)


class Gpu:
    def __init__(self) -> None:
        self.adapter = best_adapter(all_adapters(), allow_software=True)
        if self.adapter is None:
            raise PolykilnError(_NO_ADAPTER)
        self.name = f"{self.adapter.info['device']} ({self.adapter.info['backend_type']})"
        self.is_software: bool = self.adapter.info["adapter_type"] == "CPU"
        self.features = {name for name in _FEATURES if name in self.adapter.features}
        limits = limits_within(self.adapter.limits)
        if self.is_software:  # where uniforms are bound as storage, and programs.py counts the rest itself
            limits[_STORAGE_BUFFERS] = self.adapter.limits[_STORAGE_BUFFERS]
        self.device: Any = self.adapter.request_device_sync(
            required_features=list(self.features), required_limits=limits
        )
        self.largest_buffer: int = min(limits["max-buffer-size"], limits["max-storage-buffer-binding-size"])
        self._sizes: weakref.WeakKeyDictionary[Any, Counter[str]] = weakref.WeakKeyDictionary()

    def memory(self) -> dict[str, int]:
        """The bytes of the buffers and textures that are alive, by purpose."""
        totals: Counter[str] = Counter()
        for sizes in self._sizes.values():
            totals.update(sizes)
        return dict(totals)

    def set_aside(self, buffer: Any, purpose: str, byte_count: int) -> None:
        """Counts a part of a buffer under another purpose."""
        self._sizes[buffer].update({buffer.label: -byte_count, purpose: byte_count})

    def buffer(self, purpose: str, content: Array | int, usage: str = "STORAGE") -> Any:
        """Of this array, or of so many zeros."""
        size = content if isinstance(content, int) else content.nbytes
        if size > self.largest_buffer:
            raise PolykilnError(
                f"its {purpose} would take {size / 1e6:,.0f} MB, and {self.name} allows "
                f"{self.largest_buffer / 1e6:,.0f} MB in one buffer. Draw a lighter model, or a smaller picture."
            )
        flags = sum(getattr(wgpu.BufferUsage, name) for name in usage.split("|")) | _COPIED
        flags |= wgpu.BufferUsage.STORAGE if self.is_software and "UNIFORM" in usage else 0
        # A binding must hold one item of its array, even where there is none.
        buffer = self._made(purpose, size, self.device.create_buffer, size=max(size + -size % 4, 1024), usage=flags)
        if not isinstance(content, int):
            self.write(buffer, content)
        return buffer

    def write(self, buffer: Any, content: Array, offset: int = 0) -> None:
        if content.size:
            data = ffi.from_buffer(np.ascontiguousarray(content).reshape(-1).view(np.uint8))
            libf.wgpuQueueWriteBuffer(self.device.queue._internal, buffer._internal, offset, data, len(data))

    def read(self, buffer: Any, dtype: Any, count: int, offset: int = 0) -> Array:
        size = count * np.dtype(dtype).itemsize
        return np.frombuffer(self.device.queue.read_buffer(buffer, offset, size) if size else b"", dtype)

    def texture(
        self, purpose: str, size: tuple[int, int, int], kind: str, usage: str, *, mips: bool = False, samples: int = 1
    ) -> Any:
        """`size` is the width, the height and the layers."""
        levels = max(size[:2]).bit_length() if mips else 1
        byte_count = round(math.prod(size) * _TEXEL_BYTES[kind] * samples * (4 / 3 if mips else 1))
        settings = {"format": kind, "usage": f"TEXTURE_BINDING|{usage}", "sample_count": samples}
        return self._made(
            purpose, byte_count, self.device.create_texture, size=size, mip_level_count=levels, **settings
        )

    def volume(self, purpose: str, size: tuple[int, int, int], kind: str, usage: str, *, mips: int = 1) -> Any:
        byte_count = round(math.prod(size) * _TEXEL_BYTES[kind] * (8 / 7 if mips > 1 else 1))
        settings = {"format": kind, "usage": f"TEXTURE_BINDING|{usage}", "dimension": "3d", "mip_level_count": mips}
        return self._made(purpose, byte_count, self.device.create_texture, size=size, **settings)

    def write_layer(self, texture: Any, pixels: Array, layer: int = 0, mip: int = 0) -> None:
        place = {"texture": texture, "mip_level": mip, "origin": (0, 0, layer)}
        rows, size = np.ascontiguousarray(pixels), (pixels.shape[1], pixels.shape[0], 1)
        self.device.queue.write_texture(place, rows, {"bytes_per_row": rows[0].nbytes}, size)

    def read_layer(self, texture: Any, dtype: Any, layer: int = 0) -> Array:
        """(height, width, channels)."""
        width, height, _ = texture.size
        layout = {"bytes_per_row": width * _TEXEL_BYTES[texture.format]}
        data = self.device.queue.read_texture({"texture": texture, "origin": (0, 0, layer)}, layout, (width, height, 1))
        return np.frombuffer(data, dtype).reshape(height, width, -1)

    @contextlib.contextmanager
    def computing(self) -> Iterator[Any]:
        """A compute pass outside any frame, which is submitted as it ends."""
        encoder = self.device.create_command_encoder()
        work = encoder.begin_compute_pass()
        yield work
        work.end()
        self.device.queue.submit([encoder.finish()])

    def _made(self, purpose: str, byte_count: int, create: Any, **settings: object) -> Any:
        try:
            made = create(label=purpose, **settings)
        except wgpu.GPUError:  # wgpu reports a full device as a validation error too
            raise PolykilnError(f"{self.name} has no room for {byte_count / 1e6:,.0f} MB more of {purpose}.") from None
        self._sizes[made] = Counter({purpose: byte_count})
        return made


@functools.cache
def shared_gpu() -> Gpu:
    return Gpu()
