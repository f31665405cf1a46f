"""Where each property of a PLY's element lies in its bytes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polykiln.core.arrays import I64_1D, I64_2D, U8_1D, Array
from polykiln.core.kernels import kernel
from polykiln.formats.checks import check_size, cut_short, damaged
from polykiln.formats.ply.header import Element, Property


@dataclass(frozen=True)
class Place:
    """Where one property lies in each record: at evenly spaced offsets, or at listed ones."""

    dtype: np.dtype[Any]
    offsets: range | Array
    lengths: Array | None  # set for a list


def values_at(data: U8_1D, dtype: np.dtype[Any], offsets: range | Array) -> Array:
    if len(offsets) == 0:
        return np.zeros(0, dtype)
    if isinstance(offsets, range):
        return np.ndarray(len(offsets), dtype, data, offsets.start, (offsets.step,))
    at_every_byte: Array = np.ndarray(len(data) - dtype.itemsize + 1, dtype, data, 0, (1,))
    return at_every_byte[offsets]


def even_places(element: Element, data: U8_1D, start: int) -> tuple[dict[str, Place], int] | None:
    """The places and the element's end, if every record is laid out like the first."""
    firsts, at = [], start
    for each in element.properties:
        length = 1
        if each.length_dtype:
            raw = data[at : at + each.length_dtype.itemsize]
            if len(raw) < each.length_dtype.itemsize or not 0 <= raw.view(each.length_dtype)[0] <= len(data):
                return None
            length = int(raw.view(each.length_dtype)[0])
            at += len(raw)
        firsts.append((at, length))
        at += length * each.dtype.itemsize
    size = at - start
    if start + size * element.count > len(data):
        if not any(each.length_dtype for each in element.properties):
            raise cut_short(element.count, (len(data) - start) // size, element.plural)
        return None
    places = {}
    for each, (first, length) in zip(element.properties, firsts, strict=True):
        offsets, lengths = range(first, first + size * element.count, size), None
        if each.length_dtype:
            before = range(first - each.length_dtype.itemsize, offsets.stop - each.length_dtype.itemsize, size)
            if (values_at(data, each.length_dtype, before) != length).any():
                return None
            check_size(triangles=length * element.count // 8)
            lengths = np.broadcast_to(np.int32(length), element.count)
        places[each.name] = Place(each.dtype, offsets, lengths)
    return places, start + size * element.count


def uneven_places(element: Element, data: U8_1D, start: int) -> tuple[dict[str, Place], int]:
    sizes = np.array([_sizes(each) for each in element.properties], np.int64)
    bounds = np.empty(min(element.count, len(data) - start) + 1, np.int64)
    bounds[0] = start
    whole = _find_records(data, sizes, bounds)
    if whole < element.count:
        raise cut_short(element.count, whole, element.plural)
    return places_within(element, data, bounds), int(bounds[-1])


def _sizes(each: Property) -> tuple[int, int, bool]:
    """The bytes of an item and of a list's length, and whether that length is big-endian."""
    if each.length_dtype is None:
        return each.dtype.itemsize, 0, False
    return each.dtype.itemsize, each.length_dtype.itemsize, each.length_dtype.str[0] == ">"


@kernel
def _find_records(data: U8_1D, sizes: I64_2D, bounds: I64_1D) -> int:
    """Fill in where each record ends, and count those that are whole."""
    at = bounds[0]
    for record in range(len(bounds) - 1):
        for column in range(len(sizes)):
            length_bytes = sizes[column, 1]
            if at + length_bytes > len(data):
                return record
            length = 0 if length_bytes else 1
            for place in range(length_bytes):
                byte = data[at + (place if sizes[column, 2] else length_bytes - 1 - place)]
                length = min(length * 256 + byte, len(data))
            at += length_bytes + length * sizes[column, 0]
        if at > len(data):
            return record
        bounds[record + 1] = at
    return len(bounds) - 1


def places_within(element: Element, data: U8_1D, bounds: I64_1D) -> dict[str, Place]:
    """The places, given where each record starts. Values left over at a record's end are ignored."""

    def require(fits: Array) -> None:
        if not fits.all():
            record = int(fits.argmin())
            if bounds[record + 1] == len(data):
                raise cut_short(element.count, record, element.plural)
            raise damaged(f"number {record + 1:,} of the {element.plural} lacks values that the header promises")

    places, at, ends = {}, bounds[:-1], bounds[1:]
    for each in element.properties:
        lengths, size = None, np.int64(each.dtype.itemsize)
        if each.length_dtype:
            require(at + each.length_dtype.itemsize <= ends)
            stated, at = values_at(data, each.length_dtype, at), at + each.length_dtype.itemsize
            require((stated >= 0) & (stated <= (ends - at) // size))
            check_size(triangles=int(stated.sum()) // 8)
            lengths = stated.astype(np.int32)
        places[each.name] = Place(each.dtype, at, lengths)
        at = at + (size if lengths is None else size * lengths)
    require(at <= ends)
    return places
