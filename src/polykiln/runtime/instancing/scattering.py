"""Copies on a jittered grid, thinned and thickened by a map.

The grid hangs on the count and the rectangle alone. Where a map asks for more than one copy to a cell, the grid is laid
again, shifted. So painting the map adds copies and takes them away, but moves none. Whatever decides if a copy exists
is reckoned in integers, or rounded as the GPU rounds it.
"""

import functools
import math

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.runtime.instancing.arrangements import Scattered
from polykiln.runtime.instancing.chance import random_share, random_word, stream_of
from polykiln.runtime.instancing.plans import DRAWS, KINDS, MOST_CANDIDATES, PLAN, Placed, Upright

MOST_LAYERS = 63
LAYER_STEPS = 1024  # a texel says how many layers it fills, in these steps, in 16 bits
_CELL_STEPS = 1 << 16
_CHUNK = 1 << 16  # stays in the cache


def grid_of(count: int, size: tuple[float, float]) -> tuple[int, int]:
    """Columns and rows of cells that are nearly square. Only the last row may be short."""
    columns = min(max(round(math.sqrt(count * size[0] / size[1])), 1), max(count, 1))
    return columns, max(-(-count // columns), 1)


def layers_filled(scattered: Scattered) -> Array:
    """For each texel of its map, the copies to a cell. Their mean makes up the count, unless a limit cuts them."""
    assert scattered.density is not None
    cell_count, mean = math.prod(grid_of(scattered.count, scattered.size)), scattered.density.mean(dtype=np.float64)
    gain = scattered.count / cell_count / mean if mean > 1e-30 else 0.0
    most = min(MOST_LAYERS, max(MOST_CANDIDATES // cell_count, 1))
    return np.minimum(scattered.density * np.float32(gain), most)


def _layer_shifts(layers: Array) -> Array:
    """In the order of an ordered dither, so that each falls in the widest gap left."""
    shifts = np.zeros((2, len(layers)), np.uint32)
    for digit in range(3):
        low, high = (layers >> 2 * digit) & 1, (layers >> 2 * digit + 1) & 1
        shifts |= np.stack([low ^ high, low]) << 15 - digit
    return shifts


class Scattering:
    """Its table is the map, two texels to a word."""

    def __init__(self, scattered: Scattered, upright: Upright) -> None:
        self._scattered, self._upright, self._stream = scattered, upright, stream_of(scattered.seed)
        self._cells = grid_of(scattered.count, scattered.size)
        self._cell_size = scattered.size[0] / self._cells[0], scattered.size[1] / self._cells[1]
        self._corner = np.subtract(scattered.center, [scattered.size[0] / 2, 0, scattered.size[1] / 2]).tolist()
        self._jitter = round(scattered.jitter * _CELL_STEPS)
        self._map, self.candidate_count = np.zeros((0, 0), np.uint16), scattered.count
        if scattered.density is not None:
            self._map = np.rint(layers_filled(scattered) * LAYER_STEPS).astype(np.uint16)
            self.candidate_count = math.prod(self._cells) * -(-int(self._map.max()) // LAYER_STEPS)
        self._texels_per_cell = np.divide(self._map.shape[::-1], self._cells).astype(np.float32)
        self.words = np.pad(self._map.reshape(-1), (0, self._map.size % 2)).view(np.uint32)
        self.largest_scale = upright.largest_scale
        self.blank_plan = PLAN.one(
            kind=KINDS["PLAN_SCATTERED"],
            upright_from_model=upright.upright_from_model[:3],
            scales=upright.scales,
            cells=self._cells,
            cell_size=self._cell_size,
            map_size=self._map.shape[::-1],
            texels_per_cell=self._texels_per_cell,
            jitter=self._jitter,
            turn=math.radians(scattered.turn_deg),
        )

    @property
    def most_count(self) -> int:
        return len(self._numbers) if self._map.size else self.candidate_count

    def aim(self, plan: Array, camera: F64_1D) -> None:
        x, y, z = (each - corner for each, corner in zip(camera.tolist(), self._corner, strict=True))
        width, depth = self._cell_size
        column, row = min(max(x // width, 0), self._cells[0]), min(max(z // depth, 0), self._cells[1])
        plan["camera_whole"] = column, 0, row
        plan["camera_rest"] = x - column * width, y, z - row * depth

    def box(self, model_box: Array) -> F64_2D:
        half = np.array([self._scattered.size[0], 0, self._scattered.size[1]]) / 2
        if not self._map.size:
            half[::2] -= np.multiply(self._cell_size, (1 - self._scattered.jitter) / 2)
        return np.asarray(np.stack([-half, half]) + self._scattered.center + self._upright.reach(model_box))

    def placed(self, _seconds: float) -> Placed:
        numbers = self._numbers
        seeds, (cells, shares) = random_word(self._stream, numbers), self._spots(numbers)
        positions = np.tile(self._corner, (len(numbers), 1))
        positions[:, ::2] += (cells + shares.astype(np.float64)).T * self._cell_size
        headings = (random_share(seeds, DRAWS["DRAW_TURN"]) - 0.5) * math.radians(self._scattered.turn_deg)
        return Placed(numbers, self._upright.stood(seeds, positions, headings), seeds, np.ones(len(numbers)))

    @functools.cached_property
    def _numbers(self) -> Array:
        numbers = np.arange(self.candidate_count, dtype=np.uint32)
        if not self._map.size:
            return numbers
        return np.concatenate([each[self._exist(each)] for each in np.split(numbers, numbers[_CHUNK::_CHUNK])])

    def _exist(self, numbers: Array) -> Array:
        cells, shares = self._spots(numbers)
        texels = ((cells.astype(np.float32) + shares) * self._texels_per_cell[:, None]).astype(np.int32)
        filled = self._map[np.minimum(texels[1], len(self._map) - 1), np.minimum(texels[0], self._map.shape[1] - 1)]
        chance = random_word(random_word(self._stream, numbers), DRAWS["DRAW_DENSITY"]) % LAYER_STEPS
        return np.asarray(numbers // math.prod(self._cells) * LAYER_STEPS + chance < filled)

    def _spots(self, numbers: Array) -> tuple[Array, Array]:
        """Their cells, and how far across those they stand: a row for X and one for Z."""
        layers, cells = np.divmod(numbers, math.prod(self._cells))
        # All layers share a cell's jitter, which keeps them apart.
        word = random_word(random_word(self._stream, cells), DRAWS["DRAW_JITTER"])
        steps = (np.stack([word & 0xFFFF, word >> 16]) * self._jitter >> 16) + (_CELL_STEPS - self._jitter) // 2
        steps += _layer_shifts(layers)
        moved = np.stack(np.divmod(cells, self._cells[0])[::-1]) + (steps >> 16)
        return moved % np.array(self._cells, np.uint32)[:, None], (steps & 0xFFFF).astype(np.float32) / _CELL_STEPS
