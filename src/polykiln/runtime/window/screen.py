"""Copies the renderers' pictures to the window."""

from pathlib import Path
from typing import Any

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import program_of
from polykiln.gpu.structs import Struct

_WIPE = Struct("Wipe", share="f32")


class Screen:
    def __init__(self, gpu: Gpu, canvas: Any) -> None:
        self._gpu, self._context = gpu, canvas.get_wgpu_context()
        # The pictures are sRGB already.
        kind = self._context.get_preferred_format(gpu.adapter).removesuffix("-srgb")
        self._context.configure(device=gpu.device, format=kind)
        self._program = program_of(gpu, _WIPE, Path(__file__).with_suffix(".wgsl"), draws=True)
        self._pipeline = gpu.device.create_render_pipeline(
            layout=self._program.layout,
            vertex={"module": self._program.module, "entry_point": "corner"},
            fragment={"module": self._program.module, "entry_point": "paint", "targets": [{"format": kind}]},
        )
        self._wipe = gpu.buffer("frame", _WIPE.dtype.itemsize, "UNIFORM")

    def show(self, source: Any, asset: Any, wipe: float) -> None:
        self._gpu.write(self._wipe, _WIPE.one(share=wipe))
        bound = self._program.bind(wipe=self._wipe, source=source.create_view(), asset=asset.create_view())
        target = {"view": self._context.get_current_texture().create_view(), "load_op": "clear", "store_op": "store"}
        encoder = self._gpu.device.create_command_encoder()
        work = encoder.begin_render_pass(color_attachments=[target])
        work.set_pipeline(self._pipeline)
        work.set_bind_group(0, bound)
        work.draw(3)
        work.end()
        self._gpu.device.queue.submit([encoder.finish()])
