"""The clouds in the picture: a quarter of its pixels marched, and the rest carried over from the last frame."""

from collections.abc import Mapping, Sequence
from typing import Any

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.clouds.layouts import SHADERS, SHAFT_PIXELS, SIGHT, SIGHT_SHADERS, shade_side
from polykiln.runtime.layouts import COMMON


class Picture:
    def __init__(self, gpu: Gpu, size: tuple[int, int]) -> None:
        self._gpu, self.size, (width, height) = gpu, size, size
        halves = groups_for(width, 2), groups_for(height, 2)

        def layers(*extent: int) -> Any:
            return gpu.texture("clouds", (extent[0], extent[1], extent[2]), "rgba16float", "STORAGE_BINDING|COPY_SRC")

        # Shading has room for only one texture of ours, so the shadows and the shafts are layers of it.
        self.texture = layers(max(width, shade_side(size)), max(height, shade_side(size) + 1), 4)
        self.view = self.texture.create_view(dimension="2d-array")
        self._own = {
            "fresh": layers(*halves, 8).create_view(dimension="2d-array"),
            "sight": gpu.buffer("clouds", SIGHT.zeros(1)),
        }
        self._histories = [layers(width, height, 2).create_view(dimension="2d-array") for _ in range(2)]
        self._shaft_groups = [groups_for(side, 8 * SHAFT_PIXELS) for side in size]
        self._half_groups, self._groups = ([groups_for(side, 8) for side in each] for each in (halves, size))

    def bind(self, lights: Sequence[Part], tracing: Sequence[Part], resources: Mapping[str, Any]) -> None:
        self._march = program_of(self._gpu, *tracing, *SIGHT_SHADERS, SHADERS / "view.wgsl")
        self._resolve = program_of(self._gpu, *tracing, *SIGHT_SHADERS, SHADERS / "resolve.wgsl")
        self._finish = program_of(self._gpu, *COMMON, SHADERS / "finish.wgsl")
        resources = {**resources, **self._own}
        self._shafts = program_of(self._gpu, *lights, SHADERS / "shafts.wgsl", SHADERS / "view_shafts.wgsl")
        apart = {
            "cloud_picture": self.texture.create_view(dimension="2d-array", array_layer_count=3),
            "shafts_layer": self.texture.create_view(dimension="2d", base_array_layer=3, array_layer_count=1),
        }
        self._shafting = self._shafts.bind(**resources | apart)
        self._marching = self._march.bind(**resources)
        self._turns = [
            (self._resolve.bind(**resources, history=old, resolved=new), self._finish.bind(**resources, resolved=new))
            for old, new in (self._histories, self._histories[::-1])
        ]

    def draw(self, commands: Commands, sight: Array) -> None:
        self._gpu.write(self._own["sight"], sight)
        self._turns.reverse()
        resolving, finishing = self._turns[0]
        with commands.computing("clouds: shafts") as work:
            self._shafts.dispatch(work, "draw_shafts", self._shafting, *self._shaft_groups)
        with commands.computing("clouds: march") as work:
            self._march.dispatch(work, "march_view", self._marching, *self._half_groups, 4)
        with commands.computing("clouds: resolve") as work:
            self._resolve.dispatch(work, "resolve", resolving, *self._groups)
            self._finish.dispatch(work, "finish", finishing, *self._groups)
