"""The map of the clouds' shadows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_1D
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.clouds.layouts import SHADE, SHADE_SHADERS, SHADE_SIDE, SHADERS
from polykiln.runtime.layouts import COMMON
from polykiln.runtime.world import Triple, axes_toward
from polykiln.synth.clouds.layer import FIELD_SHADERS
from polykiln.synth.clouds.settings import Clouds

# A low sun sees the ground foreshortened, so the map is squeezed to match, but no more than this: hills must fit too.
_FLATTEST = 0.15


class Shadows:
    def __init__(self, gpu: Gpu, clouds: Clouds, toward_sun: Triple) -> None:
        self._gpu, self._altitude = gpu, clouds.altitude
        right, up, toward = axes_toward(np.array(toward_sun)).T
        squeeze = max(toward[1], _FLATTEST)
        self._row, self._rise = SHADE.one(thickness=clouds.thickness), up[1] / squeeze
        self._row["across_from_world"][0, :, :3] = right, up / squeeze
        self._row["world_from_across"][0, :2, :3] = right, up * squeeze
        self.uniform = gpu.buffer("clouds", self._row, "UNIFORM")
        self._program = program_of(gpu, *COMMON, *FIELD_SHADERS, *SHADE_SHADERS, SHADERS / "shadows.wgsl")

    def bind(self, resources: Mapping[str, Any]) -> None:
        self._bound = self._program.bind(**resources)

    def draw(self, commands: Commands, camera: F64_1D) -> None:
        self._row["across_from_world"][0, 1, 3] = self._rise * camera[1]
        self._row["world_from_across"][0, 2, 1] = -camera[1]
        self._row["camera_above_base"] = camera[1] - self._altitude
        self._gpu.write(self.uniform, self._row)
        with commands.computing("clouds: shadows") as work:
            self._program.dispatch(work, "draw_shadows", self._bound, SHADE_SIDE // 8, SHADE_SIDE // 8)
