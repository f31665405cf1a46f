"""The atlas of pages, and the pass that composes them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Image
from polykiln.core.terrain import Terrain
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.layouts import COMMON
from polykiln.runtime.pieces import Pools
from polykiln.runtime.terrain.ground import GROUND_SHADERS
from polykiln.runtime.terrain.texture import layouts
from polykiln.runtime.terrain.texture.layouts import PAGE_SHAPE, PAGING, PALETTE, SHADERS, SLOT_SIDE
from polykiln.runtime.terrain.texture.palette import Palette

PASS_NAME = "ground texture"
PAGES_AT_ONCE = 32
_WIDEST_ATLAS = 16_384
_PARTS = (
    *COMMON,
    *GROUND_SHADERS,
    *layouts.SLOT_SHADERS,
    {"PAGES_AT_ONCE": PAGES_AT_ONCE},
    *(SHADERS / f"{name}.wgsl" for name in ("variation", "wear", "canopy", "compose")),
)


class Composer:
    """Its atlas has as near to `most_slots` as a rectangle can. It takes room in the pools when it is made."""

    def __init__(self, gpu: Gpu, terrain: Terrain, pools: Pools, most_slots: int) -> None:
        self._gpu, self._grid, self.palette = gpu, terrain.grid, Palette(terrain, pools)
        widest = min(gpu.device.limits["max-texture-dimension-2d"], _WIDEST_ATLAS) // SLOT_SIDE
        self._columns = min(math.isqrt(most_slots), widest)
        rows = min(most_slots // self._columns, widest)
        self.slot_count = self._columns * rows
        size = self._columns * SLOT_SIDE, rows * SLOT_SIDE, PAGE_SHAPE[0]
        self._atlas = gpu.texture(PASS_NAME, size, "rgba8unorm", "STORAGE_BINDING|COPY_DST|COPY_SRC")
        self.paging = PAGING.one(
            columns=self._columns, finest=layouts.finest_depth(terrain.grid), relief_range=self.palette.relief_range
        )
        self._jobs = gpu.buffer("frame", 16 * PAGES_AT_ONCE, "UNIFORM")
        self.resources = {
            "ground_pages": self._atlas.create_view(dimension="2d-array"),
            "page_sampler": gpu.device.create_sampler(mag_filter="linear", min_filter="linear"),
            "paging": gpu.buffer("frame", self.paging, "UNIFORM"),
            "palette": gpu.buffer("frame", PALETTE.dtype.itemsize, "UNIFORM"),
        }

    def upload(self, resources: Mapping[str, Any], numbers: Mapping[Image, int]) -> None:
        """`numbers` say where `Textures` has put the palette's images."""
        self._gpu.write(self.resources["palette"], self.palette.row(numbers))
        self._program = program_of(self._gpu, *_PARTS, *self.palette.shaders)
        self._bound = self._program.bind(**resources, composed=self.resources["ground_pages"], jobs=self._jobs)

    def compose(self, commands: Commands, keys: Array, slots: Array) -> None:
        """Up to `PAGES_AT_ONCE`, and once in a submission."""
        depths, rows, columns = layouts.places_of(keys)
        jobs = np.empty((len(keys), 4), np.uint32)
        jobs.T[:] = columns, rows, depths | layouts.height_levels(self._grid, depths) << 8, slots
        self._gpu.write(self._jobs, jobs)
        with commands.computing(PASS_NAME) as work:
            across = groups_for(SLOT_SIDE, 8)
            self._program.dispatch(work, "compose", self._bound, across, across, len(keys))

    def write(self, slot: int, page: Array) -> None:
        self._gpu.device.queue.write_texture(self._place(slot), page, *_LAYOUT)

    def read(self, slot: int) -> Array:
        return np.frombuffer(self._gpu.device.queue.read_texture(self._place(slot), *_LAYOUT), np.uint8).reshape(
            PAGE_SHAPE
        )

    def _place(self, slot: int) -> dict[str, Any]:
        row, column = divmod(slot, self._columns)
        return {"texture": self._atlas, "origin": (column * SLOT_SIDE, row * SLOT_SIDE, 0)}


_LAYOUT = {"bytes_per_row": 4 * SLOT_SIDE, "rows_per_image": SLOT_SIDE}, (SLOT_SIDE, SLOT_SIDE, PAGE_SHAPE[0])
