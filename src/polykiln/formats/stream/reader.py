"""Opens a stream by its header and table, and reads its pages and tiles when they are asked for."""

import functools
import sys
from pathlib import Path

import numpy as np

from polykiln.core.arrays import U8_3D
from polykiln.core.clusters import ClusteredModel, Page
from polykiln.core.errors import PolykilnError
from polykiln.core.material import TILE_SIDE, Image, TiledTexels
from polykiln.formats.checks import quoted
from polykiln.formats.stream.access import Access
from polykiln.formats.stream.layout import (
    ATTRIBUTES,
    MAGIC,
    SUFFIX,
    VERSION,
    inflated,
    spoilt,
)
from polykiln.formats.stream.looks import numbers, of_type, parse_material
from polykiln.formats.stream.opening import FileKind, Header, open_as
from polykiln.formats.stream.page_decoding import decode_page
from polykiln.formats.stream.table import Table, parse_table
from polykiln.formats.stream.tiles import MOST_SIDE, decode_tile, tile_count, tile_number

# Enough for several thousand million triangles.
MOST_TABLE_BYTES = 1 << 30
_STREAM = FileKind("stream", SUFFIX, "polykiln build --as stream", MAGIC, VERSION, MOST_TABLE_BYTES)
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def open_stream(path: Path) -> ClusteredModel:
    """Every error names the file, those of `read_page` and `read_tile` too."""
    return open_as(_STREAM, path, _open)


def _open(path: Path, file: Access, header: Header) -> ClusteredModel:
    checksum, offset, size, full_size = header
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
