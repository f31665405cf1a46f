"""Bakes the coarse pages of a terrain's virtual texture, with the shader that composes them live."""

import itertools
import math
import tempfile
import threading
import weakref
from pathlib import Path

import numpy as np

from polykiln.core.parallel import parallel_map
from polykiln.core.terrain import TILE_CELLS, BakedPages, Terrain
from polykiln.formats.terrain.layout import MOST_BAKED_DEPTH, Pyramid
from polykiln.gpu.context import shared_gpu
from polykiln.pipeline.observer import Observer
from polykiln.runtime.terrain.texture.baked import encode_page
from polykiln.runtime.terrain.texture.baking import Baker
from polykiln.runtime.terrain.texture.layouts import PAGE_BITS, finest_depth, key_of
from polykiln.runtime.world import Land

_ENCODED_AT_ONCE = 64


def bake_pages(terrain: Terrain, side: int, scratch: Path, observer: Observer) -> BakedPages:
    """Down to the depth that has nearest to `side` texels along the map. They lie in a nameless file in `scratch`."""
    grid = terrain.grid
    root_texels = side * (TILE_CELLS << grid.top_level) / (max(grid.rows, grid.columns) - 1)
    finest = min(max(round(math.log2(root_texels)) - PAGE_BITS, 0), finest_depth(grid), MOST_BAKED_DEPTH)
    pyramid = Pyramid.of_pages(grid, finest)
    keys = np.fromiter((key_of(*place) for place in pyramid), np.int64, len(pyramid))
    file, seeking, ends = tempfile.TemporaryFile(dir=scratch), threading.Lock(), [0]  # noqa: SIM115
    with observer.task("baking the ground") as progress:
        pages = Baker(shared_gpu(), Land(terrain)).pages(keys)
        while batch := list(itertools.islice(pages, _ENCODED_AT_ONCE)):
            for encoded in parallel_map(encode_page, batch):
                ends.append(ends[-1] + file.write(encoded))
            progress((len(ends) - 1) / len(keys))

    def read(depth: int, row: int, column: int) -> bytes:
        number = pyramid.number(depth, row, column)
        with seeking:
            file.seek(ends[number])
            return file.read(ends[number + 1] - ends[number])

    weakref.finalize(read, file.close)
    return BakedPages(finest, read)
