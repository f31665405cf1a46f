"""Tiles of heights as pages, in a run of the index pool. The root comes first, then each finer level by rows."""

import bisect
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.arrays import F32_1D, U32_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import ROOT_BITS, TILE_BLOCKS, TILE_SAMPLES, Terrain
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.runtime.pieces import Pools
from polykiln.runtime.streaming.arrivals import Arrivals
from polykiln.runtime.streaming.residency import Residency
from polykiln.runtime.streaming.staging import Staging
from polykiln.runtime.streaming.stock import ABSENT, Source, Stock

# A page has its blocks, then a plane each of heights, of slopes, and of every four masks.
BLOCK_WORDS, PLANE_WORDS = 3 * TILE_BLOCKS**2, TILE_SAMPLES**2
_GROUP_SIZE = 64
# Of the adapter's largest buffer.
_MOST_SHARE = 1 / 3
_STEEPEST = 60_000.0


class HeightStore:
    name, frames_to_ask = "heights", 1

    def __init__(self, gpu: Gpu, terrain: Terrain, pools: Pools, budget_bytes: int) -> None:
        self._gpu, grid = gpu, terrain.grid
        levels = range(grid.top_level, -1, -1)
        counts = [int(np.prod(grid.tiles_of(level))) for level in levels]
        *firsts, count = np.cumsum([0, *counts]).tolist()
        self.first_pages = firsts[::-1]  # by level
        rows, columns = np.hstack([np.indices(grid.tiles_of(level)).reshape(2, -1) for level in levels])
        own_levels = np.repeat(levels, counts)
        shifts = ROOT_BITS - grid.top_level + own_levels
        # As `Ground.changes` has them.
        self.extents = np.column_stack([*(np.array([columns, rows, columns + 1, rows + 1]) << shifts), own_levels])
        above = own_levels[1:] + 1
        across = np.array([grid.tiles_of(level)[1] for level in range(grid.top_level + 1)])
        parents = np.array(self.first_pages)[above] + rows[1:] // 2 * across[above] + columns[1:] // 2
        page_words = BLOCK_WORDS + PLANE_WORDS * (2 + groups_for(len(terrain.mask_names), 4))
        if 4 * page_words > budget_bytes:
            raise PolykilnError(
                f"its terrain's coarsest heights take {4 * page_words:,} bytes, and the budget for heights is "
                f"{budget_bytes:,}. Raise that budget."
            )
        room = page_words * min(count, min(budget_bytes, int(_MOST_SHARE * gpu.largest_buffer)) // (4 * page_words))
        self.stock = Stock(
            np.full(count, page_words, np.int64),
            np.maximum(np.arange(-1, count), 0).astype(np.int32),
            parents.astype(np.int32),
            np.arange(count) == 0,
            room,
            Source(partial(_read, terrain, firsts), "That part is drawn coarser."),
        )
        bounds = np.concatenate([terrain.tile_heights[level].reshape(-1, 2) for level in levels]).astype(np.float32)
        self.first_bound = pools.add_table(bounds.view(np.uint32))
        # The table comes before the pages, since an address of 0 means that there is none.
        self.first_state, self._first_word = pools.reserve_indices(count), pools.reserve_indices(room)
        self.wanted = gpu.buffer("frame", 4 * count)
        self._states = np.zeros(count, np.uint32)
        self._arrivals: list[Array] = []

    def upload(self, resources: Mapping[str, Any], parts: Sequence[Part]) -> None:
        """`parts` are the ground's shaders."""
        self._indices = resources["indices"]
        self._gpu.set_aside(self._indices, self.name, 4 * self.stock.room)
        asking = Path(__file__).parent / "shaders" / "asking.wgsl"
        self._program = program_of(self._gpu, *parts, {"GROUP_SIZE": _GROUP_SIZE}, asking)
        self._bound = self._program.bind(**resources, wanted_heights=self.wanted)

    def staging(self, residency: Residency) -> Staging:
        return Staging.into_pool(self._gpu, residency, self._indices, self._first_word)

    def show(self, arrivals: Arrivals, coarsening: float) -> None:
        states = ((arrivals.usable + self._first_word) * (arrivals.usable != ABSENT)).astype(np.uint32)
        if not np.array_equal(states, self._states):
            self._arrivals.append(self.extents[np.flatnonzero((states != 0) & (self._states == 0))])
            self._states = states
            self._gpu.write(self._indices, states, 4 * self.first_state)

    def take_arrivals(self) -> list[Array]:
        """The extents of the pages that have come since the last call, in batches."""
        taken, self._arrivals = self._arrivals, []
        return taken

    def ask(self, commands: Commands, frame: int | None) -> None:
        with commands.computing("paging") as work:
            self._program.dispatch(work, "ask", self._bound, groups_for(len(self._states), _GROUP_SIZE))

    def urgency(self, asked: F32_1D, frame: int | None) -> F32_1D:
        return asked


def _read(terrain: Terrain, firsts: Sequence[int], page: int) -> U32_1D:
    depth, grid = bisect.bisect_right(firsts, page) - 1, terrain.grid
    level = grid.top_level - depth
    tile = terrain.read_tile(level, *divmod(page - firsts[depth], grid.tiles_of(level)[1]))
    slopes = np.ascontiguousarray(tile.slopes.clip(-_STEEPEST, _STEEPEST), np.float16).view(np.uint32)[:, :, 0]
    masks = np.zeros((groups_for(tile.masks.shape[2], 4), PLANE_WORDS, 4), np.uint8)
    for number in range(tile.masks.shape[2]):
        masks[number // 4, :, number % 4] = tile.masks[:, :, number].ravel()
    # The lowest bit of a slope says whether its cell is a hole.
    planes = (
        tile.blocks.astype(np.float32),
        tile.heights.astype(np.float32),
        slopes & ~np.uint32(1) | tile.holes,
        masks,
    )
    return np.concatenate([each.ravel().view(np.uint32) for each in planes])
