"""A binary PLY's or STL's triangles, a block at a time, for files too large to read whole."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import F32_3D, F64_1D, Array
from polykiln.formats.checks import MAX_TRIANGLES, MAX_VERTICES, check_indices, cut_short
from polykiln.formats.ply.header import Element, read_header
from polykiln.formats.ply.reader import INDEX_LISTS, color_rows, normal_rows
from polykiln.formats.ply.records import read_records
from polykiln.formats.stl import HEADER_BYTES, is_binary_stl
from polykiln.formats.values import positions_and_origin

_STL_FACET = np.dtype([("normal", "V12"), ("corners", "<f4", (3, 3)), ("attributes", "V2")])


class NotTriangles(Exception):
    """A face of another size turned up, so the file is for the ordinary reader."""


@dataclass(frozen=True, eq=False)
class Facets:
    count: int
    # From any thread, those from a start to a stop. Each corner has its position, then any normal, then any colour.
    read: Callable[[int, int], F32_3D]
    has_normals: bool = False
    has_colors: bool = False
    origin: F64_1D = field(default_factory=lambda: np.zeros(3))


def open_facets(path: Path, *, least: int) -> Facets | None:
    """None for fewer than `least` triangles, or anything unusual: the ordinary reader takes it, or says why not."""
    with path.open("rb") as file:
        head = file.read(HEADER_BYTES)
    if path.suffix.lower() == ".stl" and is_binary_stl(head, path.stat().st_size):
        count = int.from_bytes(head[-4:], "little")
        read = _reader(path, _STL_FACET, HEADER_BYTES, count)
        return Facets(count, lambda *span: read(*span)["corners"].copy()) if least <= count <= MAX_TRIANGLES else None
    return _open_ply(path, least) if path.suffix.lower() == ".ply" and head.startswith(b"ply") else None


def _open_ply(path: Path, least: int) -> Facets | None:
    """Its vertices are held, since faces name them in any order."""
    header = read_header(path)
    if header.is_text or [each.name for each in header.elements[:2]] != ["vertex", "face"]:
        return None
    vertices, faces = header.elements[:2]
    layout = _face_layout(faces)
    if layout is None or not least <= faces.count <= MAX_TRIANGLES or not 0 < vertices.count <= MAX_VERTICES:
        return None
    vertex_bytes = vertices.count * sum(each.dtype.itemsize for each in vertices.properties)
    is_whole = header.byte_count + vertex_bytes + faces.count * layout.itemsize <= path.stat().st_size
    if not is_whole or any(each.length_dtype for each in vertices.properties):
        return None
    records = read_records(path, replace(header, elements=[vertices]), vertex_bytes)["vertex"]
    if (coordinates := records.columns("x y z")) is None:
        return None
    with np.errstate(all="ignore"):
        (positions, origin), normals, colors = (
            positions_and_origin(coordinates),
            normal_rows(records),
            color_rows(records),
        )
    tables = [each for each in (positions, normals, colors) if each is not None]
    read_faces = _reader(path, layout, header.byte_count + vertex_bytes, faces.count)

    def read(start: int, stop: int) -> F32_3D:
        block = read_faces(start, stop)
        if (block["size"] != 3).any():
            raise NotTriangles
        check_indices(block["corners"], len(positions))
        corners = block["corners"].astype(np.intp)
        return np.concatenate([table.take(corners, axis=0) for table in tables], axis=2)

    return Facets(faces.count, read, normals is not None, colors is not None, origin)


def _face_layout(faces: Element) -> np.dtype[np.void] | None:
    """If each has its corners alone. Anything beside them may be paint."""
    match faces.properties:
        case [only] if only.name in INDEX_LISTS and only.length_dtype:
            return np.dtype([("size", only.length_dtype), ("corners", only.dtype, 3)])
    return None


def _reader(path: Path, layout: np.dtype[np.void], offset: int, count: int) -> Callable[[int, int], Array]:
    def read(start: int, stop: int) -> Array:
        block = np.fromfile(path, layout, stop - start, offset=offset + start * layout.itemsize)
        if len(block) < stop - start:
            raise cut_short(count, start + len(block), "triangles")
        return block

    return read
