"""Opens a terrain by its header and table, and reads its tiles and pages when they are asked for."""

import json
import stat
import zlib
from dataclasses import replace
from pathlib import Path

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import MOST_MASKS, MOST_SAMPLES, BakedPages, Grid, HeightTile, Terrain
from polykiln.formats.stream.access import Access
from polykiln.formats.stream.layout import CHECKSUM, HEADER, HEADER_BYTES, inflated, spoilt
from polykiln.formats.stream.looks import Json, of_type
from polykiln.formats.terrain.contents import take_contents
from polykiln.formats.terrain.layout import MAGIC, MOST_BAKED_DEPTH, VERSION, Pyramid
from polykiln.formats.terrain.pieces import Source, Taker, number, whole
from polykiln.formats.terrain.tiles import decode_tile

# Enough for three million roads.
MOST_TABLE_BYTES = 1 << 28


def read_terrain(path: Path) -> Terrain:
    """Every error names the file, those of its tiles and its baked pages too."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise PolykilnError("it is not a file. Name a .pkterrain file.")
        return _open(path, Access(path))
    except PolykilnError as error:
        raise PolykilnError(f"{path}: {error}") from None
    except (FileNotFoundError, NotADirectoryError):
        raise PolykilnError(f"{path}: there is no such file. Check the path.") from None
    except OSError as error:
        raise PolykilnError(f"{path}: it cannot be read: {error.strerror}. Check its path and permissions.") from None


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


def _open(path: Path, file: Access) -> Terrain:
    checksum, offset, size, full_size = _read_header(file)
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


def _read_header(file: Access) -> tuple[int, int, int, int]:
    header = file.read(0, HEADER_BYTES)
    if not MAGIC.startswith(header[: len(MAGIC)]):
        raise PolykilnError("it is not a terrain, despite its name. Make one with 'polykiln terrain'.")
    if len(header) < HEADER_BYTES:
        raise spoilt(f"it is cut short: the file ends after {len(header)} bytes, inside its header")
    _, version, checksum, offset, size, full_size = HEADER.unpack_from(header)
    if version > VERSION:
        raise PolykilnError(
            f"it is a terrain of version {version}, and this polykiln reads {VERSION}. Update polykiln."
        )
    if version == 0 or header[HEADER.size :] != CHECKSUM.pack(zlib.crc32(header[: HEADER.size])):
        raise spoilt("its header is damaged")
    if offset + size > file.size:
        raise spoilt(f"it is cut short: the header promises {offset + size:,} bytes but the file has {file.size:,}")
    if max(size, full_size) > MOST_TABLE_BYTES:
        raise spoilt(f"its table claims {max(size, full_size):,} bytes, and the limit is {MOST_TABLE_BYTES:,}")
    return checksum, offset, size, full_size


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
