"""Opens a stream by its header and table, and reads its pages and tiles when they are asked for."""

import functools
import stat
import sys
import zlib
from pathlib import Path

import numpy as np

from polykiln.core.arrays import U8_3D
from polykiln.core.clusters import ClusteredModel, Page
from polykiln.core.errors import PolykilnError
from polykiln.core.material import TILE_SIDE, Image, TiledTexels
from polykiln.formats.checks import quoted
from polykiln.formats.stream.access import Access
from polykiln.formats.stream.layout import ATTRIBUTES, CHECKSUM, HEADER, HEADER_BYTES, MAGIC, VERSION, inflated, spoilt
from polykiln.formats.stream.looks import numbers, of_type, parse_material
from polykiln.formats.stream.page_decoding import decode_page
from polykiln.formats.stream.table import Table, parse_table
from polykiln.formats.stream.tiles import MOST_SIDE, decode_tile, tile_count, tile_number

# Enough for several thousand million triangles.
MOST_TABLE_BYTES = 1 << 30
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def open_stream(path: Path) -> ClusteredModel:
    """Every error names the file, those of `read_page` and `read_tile` too."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise PolykilnError("it is not a file. Name a .pkstream file.")
        return _open(path, Access(path))
    except PolykilnError as error:
        raise PolykilnError(f"{path}: {error}") from None
    except (FileNotFoundError, NotADirectoryError):
        raise PolykilnError(f"{path}: there is no such file. Check the path.") from None
    except OSError as error:
        raise PolykilnError(f"{path}: it cannot be read: {error.strerror}. Check its path and permissions.") from None


def _open(path: Path, file: Access) -> ClusteredModel:
    checksum, offset, size, full_size = _read_header(file)
    try:
        table = parse_table(inflated(file.checked(offset, size, checksum), full_size))
        for extents in (table.page_extents, table.tile_extents):
            if (extents["offset"] > offset).any() or (extents["offset"] + extents["size"] > offset).any():
                raise PolykilnError("it names bytes beyond the pages")
        return _Stream(path, file, table).model()
    except PolykilnError as error:
        raise spoilt(f"its table is damaged: {error}") from None
    except (ValueError, TypeError, LookupError, RecursionError):
        raise spoilt("its table is damaged: a value is missing or out of range") from None


def _read_header(file: Access) -> tuple[int, int, int, int]:
    header = file.read(0, HEADER_BYTES)
    if not MAGIC.startswith(header[: len(MAGIC)]):
        raise PolykilnError("it is not a stream, despite its name. Make one with 'polykiln build --as stream'.")
    if len(header) < HEADER_BYTES:
        raise spoilt(f"it is cut short: the file ends after {len(header)} bytes, inside its header")
    _, version, checksum, offset, size, full_size = HEADER.unpack_from(header)
    if version > VERSION:
        raise PolykilnError(f"it is a stream of version {version}, and this polykiln reads {VERSION}. Update polykiln.")
    if version == 0 or header[HEADER.size :] != CHECKSUM.pack(zlib.crc32(header[: HEADER.size])):
        raise spoilt("its header is damaged")
    if offset + size > file.size:
        raise spoilt(f"it is cut short: the header promises {offset + size:,} bytes but the file has {file.size:,}")
    if max(size, full_size) > MOST_TABLE_BYTES:
        raise spoilt(f"its table claims {max(size, full_size):,} bytes, and the limit is {MOST_TABLE_BYTES:,}")
    return checksum, offset, size, full_size


class _Stream:
    def __init__(self, path: Path, file: Access, table: Table) -> None:
        self._path, self._file, self._table = path, file, table
        self._cluster_starts = np.append(0, np.cumsum(table.hierarchy.cluster_counts))
        self._attributes = frozenset(of_type(table.description["attributes"], list))

    def model(self) -> ClusteredModel:
        described, images = self._table.description, self._images()
        materials = tuple(parse_material(each, images) for each in described["materials"])
        low, high = (numbers(corner, 3, _LARGEST_FLOAT32) for corner in described["box"])
        box, origin = np.array([low, high]), np.array(numbers(described["origin"], 3, sys.float_info.max))
        if not materials or (box[0] > box[1]).any() or not self._attributes <= set(ATTRIBUTES):
            raise ValueError
        return ClusteredModel(self._table.hierarchy, self._page, self._attributes, materials, box, origin, True)

    def _images(self) -> list[Image]:
        images, first = [], 0
        for described in self._table.description["images"]:
            name, side = of_type(described["name"], str), of_type(described["side"], int)
            if not TILE_SIDE <= side <= MOST_SIDE or side & (side - 1):
                raise ValueError
            read = functools.partial(self._tile, name, side, first)
            images.append(Image(name, tiles=TiledTexels(side, read, of_type(described["holds_object_normals"], bool))))
            first += tile_count(side)
        if first != len(self._table.tile_extents):
            raise ValueError
        return images

    def _page(self, number: int) -> Page:
        table, pages = self._table, self._table.hierarchy
        sources = table.cluster_sources[self._cluster_starts[number] : self._cluster_starts[number + 1]].copy()
        try:
            data = self._file.checked(*table.page_extents[number].item())
            page = decode_page(data, sources, len(table.description["materials"]))
            promised = pages.vertex_counts[number], pages.triangle_counts[number], len(sources), self._attributes
            attributes = frozenset(name for name in ATTRIBUTES if getattr(page, name) is not None)
            if (len(page.positions), len(page.triangles), len(page.cluster_sizes), attributes) != promised:
                raise PolykilnError("it disagrees with the table")
        except PolykilnError as error:
            raise spoilt(f"{self._path}: page {number} is damaged: {error}") from None
        return page

    def _tile(self, name: str, side: int, first: int, mip: int, column: int, row: int) -> U8_3D:
        extent = self._table.tile_extents[first + tile_number(side, mip, column, row)]
        try:
            return decode_tile(self._file.checked(*extent.item()))
        except PolykilnError as error:
            place = f"tile {column}, {row} of mip {mip} of {quoted(name)}"
            raise spoilt(f"{self._path}: {place} is damaged: {error}") from None
