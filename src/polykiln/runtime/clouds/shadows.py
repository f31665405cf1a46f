"""The map of the clouds' shadows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.clouds.layouts import SHADE_SHADERS, SHADERS, shade_side
from polykiln.runtime.layouts import COMMON
from polykiln.synth.clouds.layer import FIELD_SHADERS

# The map reaches little farther.
_FARTHEST_SHAFT = 90_000.0


class Shadows:
    def __init__(self, gpu: Gpu, visibility: float) -> None:
        self._shaft_reach = gpu.buffer("clouds", np.array([min(visibility, _FARTHEST_SHAFT)], np.float32))
        self._program = program_of(
            gpu, *COMMON, *FIELD_SHADERS, *SHADE_SHADERS, SHADERS / "frame.wgsl", SHADERS / "shadows.wgsl"
        )

    def bind(self, resources: Mapping[str, Any], size: tuple[int, int]) -> None:
        self._groups = shade_side(size) // 8
        self._bound = self._program.bind(**resources, shaft_reach=self._shaft_reach)

    def draw(self, commands: Commands) -> None:
        with commands.computing("clouds: shadows") as work:
            self._program.dispatch(work, "draw_shadows", self._bound, self._groups, self._groups)
