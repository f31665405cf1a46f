"""The four tables of Hillaire's "A Scalable and Production Ready Sky and Atmosphere Rendering Technique" (2020).

His table of multiple scattering holds one even glow, summed as a series. This one also holds how it leans, and is
summed order by order, which sunsets need.
"""

import functools
import math
from typing import Any

import numpy as np

from polykiln.gpu.context import Gpu
from polykiln.gpu.passes import ComputePass
from polykiln.gpu.programs import Part, Program, program_of
from polykiln.gpu.timers import Commands
from polykiln.synth.noise.shaders import NOISE_SHADERS
from polykiln.synth.sky.medium import AIR, MEDIUM_SHADERS, SHADERS, medium_of
from polykiln.synth.sky.settings import Sky

DEPTH_COLUMNS, DEPTH_ROWS = 256, 64
BOUNCE_COLUMNS, BOUNCE_ROWS, BOUNCE_LAYERS = 32, 16, 7
VIEW_ROWS, SKY_COLUMNS, AERIAL_COLUMNS, AERIAL_SLICES = 192, 104, 24, 32
# The atlas has two bands of view rows, for a veil's two colours. Under them lie the depths, the light on the ground,
# and two tiles of patterns, each with a margin.
_SKY_LEFT = AERIAL_SLICES * AERIAL_COLUMNS
_EXTINCTION_LEFT = _SKY_LEFT + SKY_COLUMNS
_TILE_SIDE, _TILE_ROOM = 256, 264
_ATLAS_SIZE = _EXTINCTION_LEFT + AERIAL_SLICES, 2 * VIEW_ROWS + _TILE_ROOM
_ORDERS = 6
_LOG_OF_NO_LIGHT = -60

_LAYOUT = {
    "AIR_DEPTH_COLUMNS": DEPTH_COLUMNS,
    "AIR_DEPTH_ROWS": DEPTH_ROWS,
    "AIR_DEPTH_TOP": 2 * VIEW_ROWS,
    "AIR_BOUNCE_COLUMNS": BOUNCE_COLUMNS,
    "AIR_BOUNCE_ROWS": BOUNCE_ROWS,
    "AIR_BOUNCE_LAYERS": BOUNCE_LAYERS,
    "AIR_VIEW_ROWS": VIEW_ROWS,
    "AIR_SKY_COLUMNS": SKY_COLUMNS,
    "AIR_SKY_LEFT": _SKY_LEFT,
    "AIR_AERIAL_COLUMNS": AERIAL_COLUMNS,
    "AIR_AERIAL_SLICES": AERIAL_SLICES,
    "AIR_EXTINCTION_LEFT": _EXTINCTION_LEFT,
    "AIR_TILE_SIDE": _TILE_SIDE,
    "AIR_TILE_LEFT": DEPTH_COLUMNS + BOUNCE_COLUMNS,
    "AIR_STARS_LEFT": DEPTH_COLUMNS + BOUNCE_COLUMNS + _TILE_ROOM,
    "AIR_ATLAS_WIDTH": _ATLAS_SIZE[0],
    "AIR_ATLAS_HEIGHT": _ATLAS_SIZE[1],
}
_PLACES = _LAYOUT, SHADERS / "places.wgsl"
_SHARED = {"PI": math.pi}, *MEDIUM_SHADERS, *_PLACES
LOOKUP_SHADERS: tuple[Part, ...] = (*_PLACES, SHADERS / "looked_up.wgsl")


def _program(gpu: Gpu, *names: str) -> Program:
    return program_of(gpu, *_SHARED, *(SHADERS / f"{name}.wgsl" for name in names))


class LastingTables:
    """Transmittance and multiple scattering, which hold for any sun and any camera."""

    def __init__(self, gpu: Gpu, sky: Sky) -> None:
        air = gpu.buffer("sky", AIR.one(**medium_of(sky)), "UNIFORM")
        self.depths = gpu.texture("sky", (DEPTH_COLUMNS, DEPTH_ROWS, 1), "rgba16float", "STORAGE_BINDING|COPY_SRC")
        size, usage = (BOUNCE_COLUMNS, BOUNCE_ROWS, BOUNCE_LAYERS), "STORAGE_BINDING|COPY_SRC|COPY_DST"
        pair = [gpu.texture("sky", size, "rgba16float", usage) for _ in range(2)]
        gpu.write_layer(pair[0], np.full((BOUNCE_ROWS, BOUNCE_COLUMNS, 4), _LOG_OF_NO_LIGHT, np.float16))
        views = [each.create_view(dimension="2d-array") for each in pair]
        sampler = gpu.device.create_sampler(mag_filter="linear", min_filter="linear")
        self.resources = {"depths": self.depths.create_view(), "table_sampler": sampler}

        depths, bounces = _program(gpu, "depths"), _program(gpu, "march", "bounces")
        commands = Commands(gpu)
        with commands.frame(), commands.computing("sky: lasting tables") as work:
            bound = depths.bind(air=air, written=self.resources["depths"])
            depths.dispatch(work, "integrate_depths", bound, DEPTH_COLUMNS // 8, DEPTH_ROWS // 8)
            for order in range(_ORDERS):
                bound = bounces.bind(**self.resources, air=air, bounces=views[order % 2], written=views[1 - order % 2])
                bounces.dispatch(work, "add_bounce", bound, BOUNCE_COLUMNS, BOUNCE_ROWS)
        self.bounces, self.resources["bounces"] = pair[_ORDERS % 2], views[_ORDERS % 2]


# A scene that is saved again seldom has another air.
_lasting_tables = functools.lru_cache(8)(LastingTables)


class Tables:
    """All four, in one atlas. `air` is a uniform of `AIR`."""

    def __init__(self, gpu: Gpu, sky: Sky, air: Any) -> None:
        air_alone = Sky(visibility=sky.visibility, ground_color=sky.ground_color, floor=sky.floor)
        self.lasting = _lasting_tables(gpu, air_alone)
        self.atlas = gpu.texture("sky", (*_ATLAS_SIZE, 1), "rgba16float", "STORAGE_BINDING|COPY_SRC")
        self.view = self.atlas.create_view()
        self._program = _program(gpu, "march", "views")
        self._bound = self._program.bind(**self.lasting.resources, air=air, written=self.view)
        self._painter = program_of(gpu, *_SHARED, *NOISE_SHADERS, SHADERS / "patterns.wgsl")
        self._painting = self._painter.bind(air=air, written=self.view)
        self._is_new = True

    def march(self, work: ComputePass) -> None:
        """For the uniform's sun and its `table_height`, into that compute pass."""
        if self._is_new:
            self._program.dispatch(work, "copy_lasting", self._bound, DEPTH_COLUMNS // 8, DEPTH_ROWS // 8)
            self._painter.dispatch(work, "paint_patterns", self._painting, _TILE_ROOM // 8, _TILE_ROOM // 8)
            self._is_new = False
        self._program.dispatch(work, "march_views", self._bound, (AERIAL_COLUMNS + SKY_COLUMNS) // 8, VIEW_ROWS // 8)
