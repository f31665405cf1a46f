"""A baked page's bytes, and the thread that reads them."""

import zlib
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import BakedPages
from polykiln.runtime.terrain.texture.layouts import KEY_BITS, PAGE_BYTES, SLOT_SIDE, boxes_of, places_of

_VERSION = b"\x01"
# A file that has gone would otherwise give one for each of its pages.
_MOST_WARNINGS = 20
_READ_AHEAD = 32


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


class BakeReader:
    def __init__(self, baked: BakedPages) -> None:
        self._baked, self._thread = baked, ThreadPoolExecutor(1, "polykiln-bake")
        self._reading: dict[int, Future[Array]] = {}
        self._damaged: list[int] = []
        self.warnings: list[str] = []

    @property
    def damaged_count(self) -> int:
        return len(self._damaged)

    def holds(self, keys: Array, changed: Array) -> Array:
        """Whether each may be read: it is baked, sound, and clear of those boxes of steps."""
        is_held: Array = keys >> 2 * KEY_BITS <= self._baked.depth
        if self._damaged:
            is_held &= ~np.isin(keys, self._damaged)
        if len(changed) and is_held.any():
            left, top, right, bottom = (each[:, None] for each in boxes_of(keys[is_held]))
            x, z, end_x, end_z = changed.T
            is_held[is_held] = ~((x <= right) & (end_x >= left) & (z <= bottom) & (end_z >= top)).any(axis=1)
        return is_held

    def take(self, keys: Array, most: int, *, waits: bool) -> dict[int, Array]:
        """Starts to read the first of them, and gives some that are ready, by their places in `keys`."""
        firsts = keys[:_READ_AHEAD].tolist()
        for key in self._reading.keys() - firsts:
            self._reading.pop(key).cancel()
        for key in firsts:
            if key not in self._reading:
                self._reading[key] = self._thread.submit(self._read, key)
        if waits:
            wait(self._reading.values())
        pages: dict[int, Array] = {}
        for at, key in enumerate(firsts):
            if len(pages) < most and self._reading[key].done():
                try:
                    pages[at] = self._reading.pop(key).result()
                except PolykilnError as error:
                    self._give_up(key, error)
        return pages

    def _read(self, key: int) -> Array:
        return decode_page(self._baked.read(*map(int, places_of(np.array(key)))))

    def _give_up(self, key: int, error: PolykilnError) -> None:
        self._damaged.append(key)
        warning = f"{error} That part is composed from its layers."
        if len(self.warnings) < _MOST_WARNINGS and warning not in self.warnings:
            self.warnings.append(warning)
