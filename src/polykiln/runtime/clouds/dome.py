"""The clouds all round the camera, as a panorama."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.clouds.layouts import SHADERS


class Dome:
    def __init__(self, gpu: Gpu, size: tuple[int, int]) -> None:
        self._gpu, self._size = gpu, size
        self.texture = gpu.texture("clouds", (*size, 1), "rgba16float", "STORAGE_BINDING|COPY_SRC")
        self.view = self.texture.create_view()
        self._rows = gpu.buffer("clouds", 16)

    def bind(self, tracing: Sequence[Part], resources: Mapping[str, Any]) -> None:
        self._program = program_of(self._gpu, *tracing, SHADERS / "shafts.wgsl", SHADERS / "dome.wgsl")
        self._bound = self._program.bind(**{**resources, "cloud_dome": self.view, "dome_rows": self._rows})

    def draw(self, commands: Commands, part: int = 0, parts: int = 1) -> None:
        """Of the rows, dealt out in turn into so many parts."""
        (width, height), rows = self._size, np.array([part, parts, 0, 0], np.uint32)
        self._gpu.write(self._rows, rows)
        with commands.computing("clouds: dome") as work:
            self._program.dispatch(
                work, "march_dome", self._bound, groups_for(width, 16), groups_for(height, 4 * parts)
            )
