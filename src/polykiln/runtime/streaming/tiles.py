"""Tiles of textures, in an atlas, with the table by which shaders find them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from polykiln.core.arrays import F32_1D
from polykiln.core.errors import PolykilnError
from polykiln.core.material import TILE_BORDER, TILE_SIDE, Image, TiledTexels
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for
from polykiln.gpu.timers import Commands
from polykiln.runtime.streaming.arrivals import Arrivals
from polykiln.runtime.streaming.residency import Residency
from polykiln.runtime.streaming.staging import FOLDER, Staging
from polykiln.runtime.streaming.stock import ABSENT
from polykiln.runtime.streaming.survey import PHASES, TileSurvey
from polykiln.runtime.streaming.tile_pages import PINNED_PAGES, SLOT_SIDE, SLOT_WORDS, TilePages, finest_level

# An image's number holds its first page below its finest level, and two flags above.
_LEVEL_SHIFT, _OBJECT_NORMALS, _TILED = 24, 1 << 29, 1 << 30
# The table starts with the bias of the mips and the most anisotropy, as floats.
_TABLE_WIDTH, _HEADER = 2048, 2
_WIDEST_ATLAS = 16_384
_CONSTANTS = {
    "TILE_SIDE": float(TILE_SIDE),
    "TILE_BORDER": float(TILE_BORDER),
    "SLOT_SIDE": SLOT_SIDE,
    "LEVEL_SHIFT": _LEVEL_SHIFT,
    "OBJECT_NORMALS": _OBJECT_NORMALS,
    "TILED": _TILED,
    "TABLE_WIDTH": _TABLE_WIDTH,
    "TABLE_HEADER": _HEADER,
}
TILE_SHADERS, NO_TILE_SHADERS = (_CONSTANTS, FOLDER / "tiles.wgsl"), (FOLDER / "no_tiles.wgsl",)


class TileStore:
    """`are_colors` says of each image whether it holds sRGB colour."""

    name, frames_to_ask = "tiles", PHASES

    def __init__(self, gpu: Gpu, are_colors: Mapping[Image, bool], budget_bytes: int, anisotropy: int) -> None:
        self._gpu = gpu
        images = {image.tiles: is_color for image, is_color in are_colors.items() if image.tiles}
        pages = TilePages(images)
        if pages.count >= 1 << _LEVEL_SHIFT:
            raise PolykilnError(f"its textures have {pages.count:,} tiles, too many to draw.")
        firsts = dict(zip(images, pages.firsts, strict=False))
        self.numbers = {image: _number(image.tiles, firsts[image.tiles]) for image in are_colors if image.tiles}
        widest = min(gpu.device.limits["max-texture-dimension-2d"], _WIDEST_ATLAS) // SLOT_SIDE
        columns, rows = _atlas_shape(pages.count, budget_bytes // (4 * SLOT_WORDS), widest)
        if columns * rows < (pinned := PINNED_PAGES * len(images)):
            raise PolykilnError(
                f"its textures' coarsest tiles take {4 * SLOT_WORDS * pinned:,} bytes, and the budget for textures is "
                f"{budget_bytes:,}. Raise that budget."
            )
        self.stock = pages.stock(columns * rows)
        self.wanted = gpu.buffer("frame", 4 * pages.count)
        atlas = gpu.texture(self.name, (columns * SLOT_SIDE, rows * SLOT_SIDE, 1), "rgba8unorm", "STORAGE_BINDING")
        self._entries = np.zeros((groups_for(_HEADER + pages.count, _TABLE_WIDTH), _TABLE_WIDTH), np.uint32)
        self._entries.view(np.float32)[0, 1] = min(anisotropy, TILE_BORDER)
        self._table = gpu.texture("textures", (_TABLE_WIDTH, len(self._entries), 1), "r32uint", "COPY_DST")
        self.resources = {"tile_atlas": atlas.create_view(), "tile_table": self._table.create_view()}
        self._recent = np.zeros((PHASES, pages.count), np.float32)

    def survey_with(self, parts: Sequence[Part]) -> TileSurvey:
        """Before any frame. `parts` are as `TileSurvey` takes them."""
        self._survey = TileSurvey(self._gpu, parts, self.wanted)
        return self._survey

    def staging(self, residency: Residency) -> Staging:
        return Staging(self._gpu, residency, [_CONSTANTS, FOLDER / "tile_words.wgsl"], **self.resources)

    def show(self, arrivals: Arrivals, coarsening: float) -> None:
        """An entry is one more than its tile's slot, above a byte of its hold."""
        entries = (arrivals.usable // SLOT_WORDS + 1 << 8) + np.ceil(255 * arrivals.holds).astype(np.int32)
        self._entries.reshape(-1)[_HEADER:][: len(entries)] = entries * (arrivals.usable != ABSENT)
        self._entries.view(np.float32)[0, 0] = math.log2(coarsening)
        self._gpu.write_layer(self._table, self._entries)

    def ask(self, commands: Commands, frame: int | None) -> None:
        self._survey.run(commands, frame)

    def urgency(self, asked: F32_1D, frame: int | None) -> F32_1D:
        self._recent[slice(None) if frame is None else frame % PHASES] = asked
        most: F32_1D = self._recent.max(axis=0)
        return most


def _number(image: TiledTexels, first_page: int) -> int:
    return _TILED | _OBJECT_NORMALS * image.holds_object_normals | finest_level(image) << _LEVEL_SHIFT | first_page


def _atlas_shape(needed: int, allowed: int, widest: int) -> tuple[int, int]:
    """In slots: the most that is of use, with the least waste, and as square as may be."""
    shapes = [(across, min(allowed // across, groups_for(needed, across), widest)) for across in range(1, widest + 1)]
    return min(shapes, key=lambda shape: (-min(math.prod(shape), needed), math.prod(shape), max(shape)))
