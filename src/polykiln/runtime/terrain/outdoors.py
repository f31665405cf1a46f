"""The light over a terrain: where the cascades reach, the shadows of hills beyond them, and haze."""

import itertools
import math

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D
from polykiln.gpu.context import Gpu
from polykiln.gpu.structs import Struct
from polykiln.runtime.pieces import Pools
from polykiln.runtime.terrain.ground import SHADERS
from polykiln.runtime.terrain.overview import Overview
from polykiln.runtime.world import Land, Sun

_OUTDOORS = Struct(
    "Outdoors", shade_size="vec2u", first_shade="u32", shade_bits="u32", haze_floor="f32", haze_per_metre="f32"
)
OUTDOOR_SHADERS = _OUTDOORS, SHADERS / "outdoors.wgsl"
# Where cascades may end. A frame takes the first four that reach the ground.
_ENDS = (20.0, 80.0, 320.0, 1280.0, 3840.0)
# How far round the camera casters are looked for, and how far they may reach above the ground.
_CASTER_REACH, _TALLEST = 6000.0, 200.0
_CORNERS = np.array(list(itertools.product((False, True), repeat=3)))


class Outdoors:
    def __init__(self, gpu: Gpu, land: Land, sun: Sun, pools: Pools) -> None:
        self._overview, self._origin, grid = Overview(land.terrain), np.array(land.position), land.terrain.grid
        low, high = land.terrain.heights
        self._box = np.array([[0, low - _TALLEST, 0], [grid.size[0], high + _TALLEST, grid.size[1]]]) + self._origin
        row = _OUTDOORS.one(haze_floor=low, haze_per_metre=math.log(20) / land.visibility)
        if sun.casts_shadows:
            shade = self._overview.shade_heights(np.array(sun.toward))
            row["shade_size"], row["first_shade"] = shade.shape[::-1], pools.add_table(shade.view(np.uint32))
            row["shade_bits"] = grid.cell_bits + self._overview.level
        self.resources = {"outdoors": gpu.buffer("frame", row, "UNIFORM")}

    def outline(self) -> F64_2D:
        return np.asarray(self._overview.outline() + self._origin)

    def cascade_ends(self, camera: F64_1D) -> list[float]:
        altitude = self._overview.altitude(*(camera - self._origin).tolist())
        return [end for end in _ENDS if end > altitude][:4]

    def shadowed(self, camera: F64_1D) -> F64_2D:
        """Points round what may cast or take a shadow in a cascade, in the world."""
        low, high = self._box.copy()
        low[::2], high[::2] = camera[::2] - _CASTER_REACH, camera[::2] + _CASTER_REACH
        return np.asarray(np.where(_CORNERS, high, low))
