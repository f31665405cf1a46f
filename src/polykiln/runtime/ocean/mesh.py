"""The sea's near surface: rings of tiles that compute places, drawn into depths alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.gpu.context import Gpu
from polykiln.gpu.passes import Attachments
from polykiln.gpu.programs import Part, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.layouts import SAMPLES
from polykiln.runtime.ocean.layouts import MOST_TILES, SHADERS, TILE_CELLS

_TILE_SIDE = TILE_CELLS + 1
# Columns of cells so narrow that the row before is still in the vertex cache.
_STRIP_CELLS = 8


def _tile_indices() -> Any:
    strip, row, column = np.indices((TILE_CELLS // _STRIP_CELLS, TILE_CELLS, _STRIP_CELLS)).reshape(3, -1, 1)
    corners = 0, _TILE_SIDE, _TILE_SIDE + 1, 0, _TILE_SIDE + 1, 1
    return (row * _TILE_SIDE + strip * _STRIP_CELLS + column + corners).astype(np.uint32)


class SeaMesh:
    def __init__(self, gpu: Gpu, surface_parts: Sequence[Part]) -> None:
        self._gpu, indices = gpu, _tile_indices()
        self._indices = gpu.buffer("ocean", indices, "INDEX")
        self._no_tiles = np.array([indices.size, 0, 0, 0, 0], np.uint32)
        self.resources = {
            "sea_draw": gpu.buffer("ocean", self._no_tiles, "STORAGE|INDIRECT"),
            "sea_corners": gpu.buffer("ocean", 16 * _TILE_SIDE**2 * MOST_TILES),
            "sea_at_camera": gpu.buffer("ocean", 16),
        }
        self._place = program_of(gpu, *surface_parts, SHADERS / "mesh.wgsl")
        raster = program_of(gpu, {"TILE_CORNERS": _TILE_SIDE**2}, SHADERS / "raster.wgsl", draws=True)
        self._drawing = raster.bind(**self.resources)
        self._pipeline = gpu.device.create_render_pipeline(
            layout=raster.layout,
            vertex={"module": raster.module, "entry_point": "place"},
            depth_stencil={"format": "depth32float", "depth_compare": "greater", "depth_write_enabled": True},
            multisample={"count": SAMPLES},
        )

    def resize(self, size: tuple[int, int]) -> None:
        self._depths = self._gpu.texture("ocean", (*size, 1), "depth32float", "RENDER_ATTACHMENT", samples=SAMPLES)
        self.resources["sea_depths"] = self._depths.create_view()

    def bind(self, resources: Mapping[str, Any]) -> None:
        self._placing = self._place.bind(**resources)

    def draw(self, commands: Commands, tiles_across: int, ring_count: int) -> None:
        self._gpu.write(self.resources["sea_draw"], self._no_tiles)
        with commands.computing("ocean: mesh") as work:
            self._place.dispatch(work, "place_tiles", self._placing, tiles_across, tiles_across, max(ring_count, 1))
        with commands.drawing("ocean: raster", Attachments(self.resources["sea_depths"])) as work:
            work.set_pipeline(self._pipeline)
            work.set_bind_group(0, self._drawing)
            work.set_indices(self._indices)
            work.draw_indexed_indirect(self.resources["sea_draw"], 0)
