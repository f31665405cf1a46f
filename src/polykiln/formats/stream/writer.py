"""Writes a stream's pages as they come, then its tiles, its table and its header."""

import zlib
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.clusters import Hierarchy
from polykiln.core.material import Image, Material
from polykiln.core.parallel import parallel_map, ranges
from polykiln.formats.stream.layout import CHECKSUM, EXTENT, HEADER, HEADER_BYTES, MAGIC, VERSION, deflated
from polykiln.formats.stream.looks import Json, describe_material, images_of
from polykiln.formats.stream.table import Table, check_hierarchy, table_sections
from polykiln.formats.stream.tiles import encode_tile, tile_places

_TILES_AT_ONCE = 256


class StreamWriter:
    """`file` is empty and can seek. Until `finish` has returned, no reader takes it for a stream."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._extents: list[tuple[int, int, int]] = []
        self._size = file.write(bytes(HEADER_BYTES))

    def add(self, encoded: bytes) -> int:
        """Write a page, and return its handle."""
        self._extents.append((self._size, len(encoded), zlib.crc32(encoded)))
        self._size += self._file.write(encoded)
        return len(self._extents) - 1

    def finish(
        self,
        hierarchy: Hierarchy,
        handles: Sequence[int] | Array,
        cluster_sources: Sequence[Array] | Array,
        attributes: Iterable[str],
        materials: Sequence[Material],
        box: Array,
        origin: Array,
    ) -> int:
        """Returns the file's size. `cluster_sources` has an array for each page, or is those arrays joined."""
        joined = cluster_sources.reshape(-1) if isinstance(cluster_sources, np.ndarray) else np.hstack(cluster_sources)
        check_hierarchy(hierarchy, joined)
        first_tile, numbers = len(self._extents), {image: at for at, image in enumerate(images_of(materials))}
        description = {
            "attributes": sorted(attributes),
            "box": np.asarray(box, np.float64).tolist(),
            "origin": np.asarray(origin, np.float64).tolist(),
            "images": [self._add_image(image) for image in numbers],
            "materials": [describe_material(material, numbers) for material in materials],
        }
        extents = np.array(self._extents, EXTENT)
        table = Table(description, hierarchy, joined, extents[np.asarray(handles)], extents[first_tile:])
        sections = table_sections(table)
        offset, size, checksum = self._extents[self.add(deflated(sections))]
        header = HEADER.pack(MAGIC, VERSION, checksum, offset, size, sum(map(len, sections)))
        self._file.seek(0)
        self._file.write(header + CHECKSUM.pack(zlib.crc32(header)))
        self._file.seek(self._size)
        return self._size

    def _add_image(self, image: Image) -> Json:
        if (tiles := image.tiles) is None:
            raise ValueError(f"the image {image.name!r} is not tiled")
        places = list(tile_places(tiles.side))
        for start, stop in ranges(len(places), _TILES_AT_ONCE):
            for encoded in parallel_map(lambda place: encode_tile(tiles.read_tile(*place)), places[start:stop]):
                self.add(encoded)
        return {"name": image.name, "side": tiles.side, "holds_object_normals": tiles.holds_object_normals}
