"""The clouds all round the camera, as a panorama."""

from collections.abc import Mapping, Sequence
from typing import Any

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.gpu.timers import Commands
from polykiln.runtime.clouds.layouts import SHADERS

_PASS = Struct("DomePass", first_row="u32", row_step="u32", strength="f32")


class Dome:
    def __init__(self, gpu: Gpu, size: tuple[int, int], strength: float) -> None:
        """`strength` is the environment's."""
        self._gpu, self._size, self._strength = gpu, size, strength
        self.texture = gpu.texture("clouds", (*size, 1), "rgba16float", "STORAGE_BINDING|COPY_SRC")
        self.view = self.texture.create_view()
        self._pass = gpu.buffer("clouds", _PASS.zeros(1))

    def bind(self, tracing: Sequence[Part], resources: Mapping[str, Any]) -> None:
        self._program = program_of(self._gpu, *tracing, _PASS, SHADERS / "shafts.wgsl", SHADERS / "dome.wgsl")
        self._bound = self._program.bind(**{**resources, "cloud_dome": self.view, "dome": self._pass})

    def draw(self, commands: Commands, part: int = 0, parts: int = 1) -> None:
        """Of the rows, dealt out in turn into so many parts."""
        width, height = self._size
        self._gpu.write(self._pass, _PASS.one(first_row=part, row_step=parts, strength=self._strength))
        with commands.computing("clouds: dome") as work:
            self._program.dispatch(
                work, "march_dome", self._bound, groups_for(width, 16), groups_for(height, 4 * parts)
            )
