"""Composes any pages with no picture, from the very heights that each should have."""

from collections.abc import Iterator

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.timers import Commands
from polykiln.runtime.layouts import FRAME
from polykiln.runtime.pieces import Pools
from polykiln.runtime.streaming.cache import Demand, PageCache
from polykiln.runtime.streaming.loader import Loader
from polykiln.runtime.streaming.staging import Batch
from polykiln.runtime.streaming.supply import LoadedSupply
from polykiln.runtime.terrain.ground import Ground
from polykiln.runtime.terrain.texture.composer import Composer
from polykiln.runtime.terrain.texture.layouts import boxes_of, height_levels, places_of
from polykiln.runtime.textures import Textures
from polykiln.runtime.world import Budgets, Land

# So few pages in a row touch few enough tiles, with their parents, to fit the budget whatever the masks.
_BATCH = 8
_RAM_BYTES = 64_000_000


class Baker:
    def __init__(self, gpu: Gpu, land: Land) -> None:
        pools = Pools()
        self.ground = Ground(gpu, land, pools, Budgets())
        self._composer = Composer(gpu, land.terrain, pools, _BATCH)
        self._textures = Textures(gpu, self._composer.palette.images)
        indices = gpu.buffer("meshes", 4 * pools.index_count)
        for address, words in pools.tables.items():
            gpu.write(indices, words, 4 * address)
        self.resources = {"indices": indices, "frame": gpu.buffer("frame", FRAME.dtype.itemsize, "UNIFORM")}
        self.resources |= self.ground.resources | self._composer.resources | self._textures.resources
        self.ground.upload(self.resources)
        self._composer.upload(self.resources, self._textures.numbers)
        cache = PageCache([self.ground.store.stock], _RAM_BYTES)
        self._supply = LoadedSupply(self.ground.store, cache.residencies[0], 0)
        self._loader, self._commands = Loader(cache, [self._supply.staging]), Commands(gpu)

    def pages(self, keys: Array, seconds: float = 0.0) -> Iterator[Array]:
        """In order, with the craters and tracks of that time. It is quickest if neighbours come together."""
        for start in range(0, len(keys), _BATCH):
            batch = keys[start : start + _BATCH]
            self.load_heights(batch)
            self.ground.prepare(np.zeros(3), seconds)
            with self._commands.frame():
                self._composer.compose(self._commands, batch, np.arange(len(batch)))
            yield from map(self._composer.read, range(len(batch)))

    def load_heights(self, keys: Array) -> None:
        def deliver(_kind: int, batch: Batch) -> None:
            with self._commands.frame():
                self._supply.deliver(self._commands.encoder, batch)

        left, top, right, bottom = (each[:, None] for each in boxes_of(keys))
        x, z, end_x, end_z, levels = self.ground.store.extents.T
        is_needed = levels == height_levels(self.ground.terrain.grid, places_of(keys)[0])[:, None]
        is_needed &= (x <= right) & (end_x >= left) & (z <= bottom) & (end_z >= top)
        self._loader.rank_now([Demand(is_needed.any(axis=0).astype(np.float32), 1.0)])
        self._loader.load_now(deliver)
        self._supply.finish()
