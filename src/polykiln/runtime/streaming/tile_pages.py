"""Tiled images as pages. Each has a page of the mips below one tile, then its tiles, the coarsest mip first."""

import bisect
from collections.abc import Mapping

import numpy as np

from polykiln.core.arrays import I32_1D, U8_3D, U32_1D
from polykiln.core.material import TILE_BORDER, TILE_SIDE, TiledTexels
from polykiln.geometry.color import linear_to_srgb, srgb_to_linear
from polykiln.runtime.streaming.stock import Source, Stock

SLOT_SIDE = TILE_SIDE + 2 * TILE_BORDER
SLOT_WORDS = SLOT_SIDE**2
PINNED_PAGES = 2  # of each image


class TilePages:
    """`images` says of each whether it holds sRGB colour. A level is a mip, counted from that of one tile."""

    def __init__(self, images: Mapping[TiledTexels, bool]) -> None:
        self._images = list(images.items())
        self.firsts: list[int] = np.cumsum([0, *(_first_of(finest_level(each) + 1) for each in images)]).tolist()
        self.count = self.firsts[-1]

    def stock(self, slot_count: int) -> Stock:
        parents = np.concatenate(
            [first + _parents(finest_level(each)) for first, (each, _) in zip(self.firsts, self._images, strict=False)]
        )
        is_pinned = np.zeros(self.count, np.bool_)
        is_pinned[np.add.outer(self.firsts[:-1], np.arange(PINNED_PAGES))] = True
        starts = np.concatenate([[0], np.cumsum(~is_pinned)]).astype(np.int32)
        sizes, room = np.full(self.count, SLOT_WORDS, np.int64), slot_count * SLOT_WORDS
        return Stock(sizes, starts, parents, is_pinned, room, Source(self._read, "That part is drawn more blurred."))

    def _read(self, page: int) -> U32_1D:
        number = bisect.bisect_right(self.firsts, page) - 1
        (image, is_color), own = self._images[number], page - self.firsts[number]
        level = (3 * max(own, 1) - 2).bit_length() - 1 >> 1
        row, column = divmod(max(own, 1) - _first_of(level), 1 << level)
        tile = image.read_tile(finest_level(image) - level, column, row)
        return np.ascontiguousarray(tile if own else _tail(tile, is_color=is_color)).reshape(-1).view(np.uint32)


def finest_level(image: TiledTexels) -> int:
    return (image.side // TILE_SIDE).bit_length() - 1


def _first_of(level: int) -> int:
    return 1 + (1 << 2 * level) // 3


def _parents(finest: int) -> I32_1D:
    parents = [np.zeros(0, np.int64)]
    for level in range(finest):
        rows, columns = np.indices((2 << level, 2 << level)).reshape(2, -1) // 2
        parents.append(_first_of(level) + (rows << level) + columns)
    return np.concatenate(parents).astype(np.int32)


def _tail(tile: U8_3D, *, is_color: bool) -> U8_3D:
    """The largest at the top, and the rest in a row beneath it, as tiles.wgsl finds them."""
    texels = tile[TILE_BORDER:-TILE_BORDER, TILE_BORDER:-TILE_BORDER] / 255
    if is_color:
        texels[:, :, :3] = srgb_to_linear(texels[:, :, :3])
    tail, left, top = np.zeros_like(tile), 0, 0
    while len(texels) > 1:
        texels = texels.reshape(len(texels) // 2, 2, -1, 2, 4).mean(axis=(1, 3))
        mip = np.pad(texels, [(TILE_BORDER, TILE_BORDER)] * 2 + [(0, 0)], "wrap")
        if is_color:
            mip[:, :, :3] = linear_to_srgb(mip[:, :, :3])
        tail[top : top + len(mip), left : left + len(mip)] = np.rint(255 * mip)
        left, top = (left + len(mip), top) if top else (0, len(mip))
    return tail
