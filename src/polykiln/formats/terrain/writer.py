"""Writes a terrain as it is made: first its tiles, then whatever is made from them."""

import json
import zlib
from typing import BinaryIO, NamedTuple

import numpy as np

from polykiln.core.terrain import BakedPages, Grid, HeightTile, Span, Terrain
from polykiln.formats.stream.layout import CHECKSUM, HEADER, deflated
from polykiln.formats.stream.looks import Json
from polykiln.formats.terrain.contents import add_contents
from polykiln.formats.terrain.layout import MAGIC, VERSION, Pyramid
from polykiln.formats.terrain.pieces import Appender
from polykiln.formats.terrain.reader import bare_terrain
from polykiln.formats.terrain.tiles import encode_tile


class PackedTile(NamedTuple):
    key: tuple[int, int, int]
    heights: Span
    encoded: bytes


class TerrainWriter:
    """`file` is empty, and can seek and be read. Until `finish` has returned, no reader takes it for a terrain."""

    def __init__(self, file: BinaryIO, grid: Grid) -> None:
        self._file, self._pieces, self._grid = file, Appender(file), grid
        self._pyramid = Pyramid.of_tiles(grid)
        self._extents = np.zeros((len(self._pyramid), 3), np.uint64)
        self._heights = np.zeros((len(self._pyramid), 2), np.float32)

    def pack(self, key: tuple[int, int, int], tile: HeightTile) -> PackedTile:
        """On any thread."""
        heights = tile.blocks[..., 0].min(), tile.blocks[..., 1].max()
        return PackedTile(key, heights, encode_tile(self._grid, key[0], tile))

    def add(self, tile: PackedTile) -> None:
        number = self._pyramid.number(*tile.key)
        self._extents[number], self._heights[number] = self._pieces.add(tile.encoded), tile.heights

    def bare(self, mask_names: tuple[str, ...]) -> Terrain:
        """Once every tile is added: a terrain with nothing on it, which reads them back while the file is open."""
        return bare_terrain("the new terrain", self._pieces, self._grid, mask_names, self._extents, self._heights)

    def finish(self, terrain: Terrain) -> None:
        """Adds all of it but its tiles."""
        if not self._extents[:, 1].all():
            raise ValueError("a tile is missing")
        table = {
            "rows": self._grid.rows,
            "columns": self._grid.columns,
            "cell_size": self._grid.cell_size,
            "masks": terrain.mask_names,
            "tiles": self._pieces.add_array(self._extents),
            "tile_heights": self._pieces.add_array(self._heights),
            "baked": terrain.baked and self._add_pages(terrain.baked),
        } | add_contents(self._pieces, terrain)
        text = json.dumps(table, allow_nan=False, default=lambda value: value.tolist()).encode()
        offset, size, checksum = self._pieces.add(deflated([text]))
        header = HEADER.pack(MAGIC, VERSION, checksum, offset, size, len(text))
        self._file.seek(0)
        self._file.write(header + CHECKSUM.pack(zlib.crc32(header)))
        self._file.flush()

    def _add_pages(self, baked: BakedPages) -> Json:
        extents = [self._pieces.add(baked.read(*key)) for key in Pyramid.of_pages(self._grid, baked.depth)]
        return {"depth": baked.depth, "pages": self._pieces.add_array(np.array(extents, np.uint64))}
