"""Opens a terrain by its header and table, and reads its tiles and pages when they are asked for."""

import json
from dataclasses import replace
from pathlib import Path

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import MOST_MASKS, MOST_SAMPLES, BakedPages, Grid, HeightTile, Terrain
from polykiln.formats.stream.access import Access
from polykiln.formats.stream.layout import inflated, spoilt
from polykiln.formats.stream.looks import Json, of_type
from polykiln.formats.stream.opening import FileKind, Header, open_as
from polykiln.formats.terrain.contents import take_contents
from polykiln.formats.terrain.layout import MAGIC, MOST_BAKED_DEPTH, SUFFIX, VERSION, Pyramid
from polykiln.formats.terrain.pieces import Source, Taker, number, whole
from polykiln.formats.terrain.tiles import decode_tile

# Enough for three million roads.
MOST_TABLE_BYTES = 1 << 28
_TERRAIN = FileKind("terrain", SUFFIX, "polykiln terrain", MAGIC, VERSION, MOST_TABLE_BYTES)


def read_terrain(path: Path) -> Terrain:
    """Every error names the file, those of its tiles and its baked pages too."""
    return open_as(_TERRAIN, path, _open)


def bare_terrain(
    name: object, file: Source, grid: Grid, mask_names: tuple[str, ...], extents: Array, heights: Array
) -> Terrain:
    pyramid = Pyramid.of_tiles(grid)

    def read_tile(level: int, row: int, column: int) -> HeightTile:
        extent = extents[pyramid.number(level, row, column)].tolist()
        try:
            return decode_tile(grid, level, len(mask_names), file.checked(*extent))
        except PolykilnError as error:
            raise spoilt(f"{name}: tile {row}, {column} of level {level} is damaged: {error}") from None

    levels = zip(pyramid.starts, pyramid.starts[1:], pyramid.shapes, strict=False)
    spans = tuple(heights[start:stop].reshape(*shape, 2) for start, stop, shape in levels)
    return Terrain(grid=grid, read_tile=read_tile, tile_heights=spans, mask_names=mask_names)


def _open(path: Path, file: Access, header: Header) -> Terrain:
    checksum, offset, size, full_size = header
    try:
        table = json.loads(inflated(file.checked(offset, size, checksum), full_size))
        pieces = Taker(file, offset)
        along_x, along_z = (number(side, 1e-9) for side in table["cell_size"])
        grid = Grid(whole(table["rows"], 2, MOST_SAMPLES), whole(table["columns"], 2, MOST_SAMPLES), (along_x, along_z))
        mask_names = tuple(of_type(name, str) for name in of_type(table["masks"], list))
        count = len(Pyramid.of_tiles(grid))
        heights = pieces.finite(table["tile_heights"], "<f4", count, 2)
        if len(mask_names) > MOST_MASKS or (heights[:, 0] > heights[:, 1]).any():
            raise ValueError
        bare = bare_terrain(path, file, grid, mask_names, _extents(pieces, table["tiles"], count), heights)
        baked = None if table["baked"] is None else _baked(path, file, pieces, grid, table["baked"])
        return replace(bare, baked=baked, **take_contents(pieces, table, grid, len(mask_names)))
    except PolykilnError as error:
        raise spoilt(f"its table, or something that it lists, is damaged: {error}") from None
    except (ValueError, TypeError, LookupError, RecursionError):
        raise spoilt("its table is damaged: a value is missing or out of range") from None


def _extents(pieces: Taker, described: Json, count: int) -> Array:
    extents = pieces.array(described, "<u8", (count, 3))
    if (extents[:, :2] > pieces.end).any() or (extents[:, 0] + extents[:, 1] > pieces.end).any():
        raise ValueError
    return extents


def _baked(path: Path, file: Access, pieces: Taker, grid: Grid, described: Json) -> BakedPages:
    finest = whole(described["depth"], 0, MOST_BAKED_DEPTH)
    pyramid = Pyramid.of_pages(grid, finest)
    extents = _extents(pieces, described["pages"], len(pyramid))

    def read(depth: int, row: int, column: int) -> bytes:
        extent = extents[pyramid.number(depth, row, column)].tolist()
        try:
            return file.checked(*extent)
        except PolykilnError as error:
            raise spoilt(f"{path}: baked page {row}, {column} of depth {depth} is damaged: {error}") from None

    return BakedPages(finest, read)
