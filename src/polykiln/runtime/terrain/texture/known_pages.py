"""The few pages, of the trillions that there could be, which are wanted or resident; and the GPU's table of them."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, I32_1D, I64_1D, I64_2D, U32_2D
from polykiln.core.kernels import inline, kernel
from polykiln.core.terrain import ROOT_BITS
from polykiln.runtime.streaming.stock import ABSENT
from polykiln.runtime.terrain.texture.layouts import DEPTH_PARTS, KEY_BITS, KEY_MASK, PAGE_BITS, PAGE_BORDER, PAGE_WORDS

FRESH = -1
# Feedback is sparse, so a page is wanted for some frames after it was last seen, and its urgency falls slowly.
MEMORY_FRAMES = 8
_FORGETTING = 0.97
_POWERS = np.exp2(np.arange(DEPTH_PARTS) / DEPTH_PARTS)
_ALONG_ROW, _ALONG_COLUMN = 0x2545F491, 0x1B873593  # as in pages.wgsl


class KnownPages(NamedTuple):
    """A page keeps its row while it is wanted or resident. The root has the first."""

    keys: I64_1D  # `ABSENT` in a free row
    urgency: F32_1D  # the coarsening that would close it
    heard: I32_1D  # the number of the last feedback that asked for it
    stale_since: I32_1D
    is_baked: BOOL_1D

    @staticmethod
    def blank(count: int) -> "KnownPages":
        blanks = np.int64(ABSENT), np.float32(0), np.int32(0), np.int32(FRESH), np.False_
        return KnownPages(*(np.full(count, each) for each in blanks))


@inline
def _first_word(key: int) -> int:
    return (key & KEY_MASK) | ((key >> 2 * KEY_BITS) + 1) << KEY_BITS


@inline
def _hashed(key: int) -> int:
    mixed = (_first_word(key) * _ALONG_COLUMN + (key >> KEY_BITS & KEY_MASK) * _ALONG_ROW) & 0xFFFFFFFF
    return ((mixed ^ mixed >> 15) * _ALONG_ROW & 0xFFFFFFFF) >> 12


@inline
def _bucket(keys: I64_1D, buckets: I32_1D, key: int) -> int:
    """That holds it, or is free for it."""
    at = _hashed(key) & (len(buckets) - 1)
    while buckets[at] != ABSENT and keys[buckets[at]] != key:
        at = (at + 1) & (len(buckets) - 1)
    return at


@kernel
def sweep(pages: KnownPages, addresses: I32_1D, buckets: I32_1D) -> None:
    """Frees the rows of those that are neither wanted nor resident, and hashes the rest."""
    buckets[:] = ABSENT
    for page in range(1, len(pages.keys)):
        if pages.urgency[page] > 0 or addresses[page] != ABSENT:
            buckets[_bucket(pages.keys, buckets, pages.keys[page])] = page
        else:
            pages.keys[page] = ABSENT


@kernel
def hear(pages: KnownPages, buckets: I32_1D, asks: U32_2D, finest: int, now: int, oldest: int) -> int:
    """Each ask wants a page, and its parent twice as much, up to the root. Returns 0 if it ran out of rows."""
    for page in range(1, len(pages.keys)):
        pages.urgency[page] *= _FORGETTING * (pages.heard[page] >= oldest)
    free = 0
    last_key, last_parts = -1, 0
    for ask in range(len(asks)):
        first, second = int(np.int64(asks[ask, 0])), int(np.int64(asks[ask, 1]))
        parts = first >> KEY_BITS
        depth = min((parts + DEPTH_PARTS - 1) // DEPTH_PARTS, finest)
        column = (first & KEY_MASK) >> (KEY_BITS - depth)
        row = second >> (KEY_BITS - depth)
        key = (depth << KEY_BITS | row) << KEY_BITS | column
        if depth == 0 or (key == last_key and parts <= last_parts):
            continue
        last_key, last_parts = key, parts
        urgency = np.float32(_POWERS[parts % DEPTH_PARTS] * (1 << (parts // DEPTH_PARTS - depth + 1)))
        while depth > 0:
            bucket = _bucket(pages.keys, buckets, key)
            page = buckets[bucket]
            if page == ABSENT:
                while free < len(pages.keys) and pages.keys[free] != ABSENT:
                    free += 1
                if free == len(pages.keys):
                    return 0
                page, buckets[bucket], pages.keys[free] = free, free, key
            elif pages.heard[page] == now and pages.urgency[page] >= urgency:
                break  # whoever asked for more has seen to its parents
            pages.urgency[page], pages.heard[page] = max(pages.urgency[page], urgency), now
            depth, row, column, urgency = depth - 1, row >> 1, column >> 1, np.float32(2) * urgency
            key = (depth << KEY_BITS | row) << KEY_BITS | column
    return 1


@kernel
def mark_stale(pages: KnownPages, addresses: I32_1D, levels: I64_1D, changes: I64_2D, now: int) -> None:
    """`changes` are the ground's, and `levels` the level of heights for each depth. A bake had all its heights."""
    for page in range(len(addresses)):
        if addresses[page] == ABSENT or pages.stale_since[page] != FRESH:
            continue
        depth = pages.keys[page] >> 2 * KEY_BITS
        side = 1 << (ROOT_BITS - depth)
        x, z = (pages.keys[page] & KEY_MASK) * side, (pages.keys[page] >> KEY_BITS & KEY_MASK) * side
        # A track's slope is found from the texel beyond.
        margin = (PAGE_BORDER + 1) * (side >> PAGE_BITS)
        for at in range(len(changes)):
            matters = changes[at, 4] < 0 or (changes[at, 4] >= levels[depth] and not pages.is_baked[page])
            is_beside = changes[at, 0] > x + side + margin or changes[at, 2] < x - margin
            if matters and not (is_beside or changes[at, 1] > z + side + margin or changes[at, 3] < z - margin):
                pages.stale_since[page] = now
                break


@kernel
def fill_table(keys: I64_1D, addresses: I32_1D, holds: F32_1D, entries: U32_2D) -> None:
    entries[:] = 0
    for page in range(len(keys)):
        if addresses[page] == ABSENT:
            continue
        at = _hashed(keys[page]) & (len(entries) - 1)
        while entries[at, 0] != 0:
            at = (at + 1) & (len(entries) - 1)
        entries[at, 0], entries[at, 1] = _first_word(keys[page]), keys[page] >> KEY_BITS & KEY_MASK
        entries[at, 2] = addresses[page] // PAGE_WORDS << 8 | int(255 * holds[page])
