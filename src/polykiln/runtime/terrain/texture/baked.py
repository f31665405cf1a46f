"""A baked page's bytes, and which pages a bake can give."""

import bisect
import functools
import zlib

import numpy as np

from polykiln.core.arrays import U32_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import BakedPages, Grid
from polykiln.formats.terrain.layout import Pyramid
from polykiln.runtime.streaming.pantry import Pantry
from polykiln.runtime.streaming.stock import ABSENT, Source
from polykiln.runtime.terrain.texture.layouts import PAGE_BYTES, PAGE_WORDS, SLOT_SIDE, boxes_of, places_of

_VERSION = b"\x01"


def encode_page(page: Array) -> bytes:
    """Its version, then a zlib stream of each channel of each plane by rows, less the row above."""
    channels = page.transpose(0, 3, 1, 2)
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)
    return _VERSION + deflater.compress(np.diff(channels, axis=2, prepend=np.uint8(0)).tobytes()) + deflater.flush()


def decode_page(encoded: bytes) -> Array:
    if encoded[:1] != _VERSION:
        raise PolykilnError("its bake is from a later version of polykiln.")
    try:
        steps = np.frombuffer(zlib.decompressobj().decompress(encoded[1:], PAGE_BYTES + 1), np.uint8)
        channels = steps.reshape(2, 4, SLOT_SIDE, SLOT_SIDE).cumsum(axis=2, dtype=np.uint8)
    except (zlib.error, ValueError):
        raise PolykilnError("a page of its bake is damaged.") from None
    return np.ascontiguousarray(channels.transpose(0, 2, 3, 1))


class Bake:
    """The page cache reads its pages into the `pantry`."""

    def __init__(self, grid: Grid, baked: BakedPages) -> None:
        pyramid = Pyramid.of_pages(grid, baked.depth)
        self._firsts, self._widths = np.array(pyramid.starts), np.array(pyramid.shapes)[:, 1]
        source = Source(functools.partial(_read, baked, pyramid), "That part is composed from its layers.")
        self.pantry = Pantry(len(pyramid), PAGE_WORDS, source)

    def numbers(self, keys: Array, changed: Array) -> Array:
        """In the pantry, of each that is baked, sound, and clear of those boxes of steps. The rest are `ABSENT`."""
        depths, rows, columns = places_of(keys)
        numbers, baked = np.full(len(keys), ABSENT), np.flatnonzero(depths < len(self._widths))
        if len(changed) and len(baked):
            left, top, right, bottom = (each[:, None] for each in boxes_of(keys[baked]))
            x, z, end_x, end_z = changed.T
            baked = baked[~((x <= right) & (end_x >= left) & (z <= bottom) & (end_z >= top)).any(axis=1)]
        if len(baked):
            own = self._firsts[depths[baked]] + rows[baked] * self._widths[depths[baked]] + columns[baked]
            numbers[baked] = np.where(self.pantry.is_damaged[own], ABSENT, own)
        return numbers


def _read(baked: BakedPages, pyramid: Pyramid, number: int) -> U32_1D:
    depth = bisect.bisect_right(pyramid.starts, number) - 1
    row, column = divmod(number - pyramid.starts[depth], pyramid.shapes[depth][1])
    return decode_page(baked.read(depth, row, column)).reshape(-1).view(np.uint32)
