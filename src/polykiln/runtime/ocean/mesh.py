"""The sea's near surface: rings of tiles, which compute places and rasterises into depths alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.layouts import COMMON, SAMPLES
from polykiln.runtime.ocean.layouts import MOST_LARGES, SHADERS

_GROUPS_PER_LARGE = 8
_NO_LARGES = np.array([0, _GROUPS_PER_LARGE, 1], np.uint32)


class SeaMesh:
    def __init__(self, gpu: Gpu, surface_parts: Sequence[Part]) -> None:
        self._gpu, self._larges = gpu, gpu.buffer("ocean", 16 + 48 * MOST_LARGES, "STORAGE|INDIRECT")
        self.resources = {"sea_larges": self._larges, "sea_at_camera": gpu.buffer("ocean", 16)}
        self._tiles = program_of(gpu, *surface_parts, SHADERS / "scan.wgsl", SHADERS / "mesh.wgsl")
        self._large = program_of(gpu, *COMMON, SHADERS / "scan.wgsl", SHADERS / "larges.wgsl")

    def resize(self, size: tuple[int, int]) -> None:
        self.resources["sea_depths"] = self._gpu.buffer("ocean", 4 * SAMPLES * size[0] * size[1])

    def bind(self, resources: Mapping[str, Any]) -> None:
        self._tiling, self._scanning = self._tiles.bind(**resources), self._large.bind(**resources)

    def draw(self, commands: Commands, tiles_across: int, ring_count: int) -> None:
        """Whatever reads the depths clears them."""
        self._gpu.write(self._larges, _NO_LARGES)
        with commands.computing("ocean: mesh") as work:
            self._tiles.dispatch(work, "draw_tiles", self._tiling, tiles_across, tiles_across, max(ring_count, 1))
            self._large.select(work, "scan_large", self._scanning)
            work.dispatch_workgroups_indirect(self._larges, 0)
