"""A PLY's body, as columns. Text is first turned into doubles, and then read as if it were binary."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_1D, I64_1D, I64_2D, U8_1D, Array
from polykiln.core.kernels import kernel
from polykiln.core.parallel import parallel_map, ranges
from polykiln.formats.checks import check_indices, check_size, cut_short, damaged
from polykiln.formats.ply.header import Element, Header, Property
from polykiln.formats.polygons import spans, starts_of
from polykiln.formats.text import HASH, SPACE, BadLine, is_line_end, line_end, map_chunks, read_number

RECORDS_PER_TASK = 65_536
_DOUBLE = np.dtype(np.float64)


@dataclass(frozen=True)
class _Place:
    """Where one property lies in each record: at evenly spaced offsets, or at listed ones."""

    dtype: np.dtype[Any]
    offsets: range | Array
    lengths: Array | None  # set for a list


class Records:
    """One element's properties. Nothing is copied until it is asked for."""

    def __init__(self, element: Element, data: U8_1D, places: dict[str, _Place]) -> None:
        self.count = element.count
        self.declared_types = {each.name: each.dtype for each in element.properties}
        self._data = data
        self._places = places

    def columns(self, *choices: str) -> list[Array] | None:
        """The columns of the first choice, such as "x y z", whose names are all single values here."""
        for choice in choices:
            places = [self._places.get(name) for name in choice.split()]
            if all(place and place.lengths is None for place in places):
                return [_values_at(self._data, place.dtype, place.offsets) for place in places if place]
        return None

    def lengths(self, name: str) -> Array | None:
        """The length of each record's list, or None if there is no such list."""
        return self._places[name].lengths if name in self._places else None

    def items(self, name: str, dtype: type[np.generic], *, indices_below: int | None = None) -> Array:
        """All records' lists, joined."""
        place = self._places[name]
        lengths, step = place.lengths, place.dtype.itemsize
        assert lengths is not None
        tasks = ranges(self.count, RECORDS_PER_TASK)
        starts = starts_of(np.array([lengths[slice(*task)].sum() for task in tasks]))
        items = np.empty(starts[-1], dtype)

        def copy(number: int) -> None:
            part, target = slice(*tasks[number]), items[starts[number] : starts[number + 1]]
            offsets = place.offsets[part]
            if isinstance(offsets, range):
                # A whole list as one opaque item copies several times faster than rows of three.
                whole = np.dtype((np.void, int(lengths[0]) * step))
                source = _values_at(self._data, whole, offsets).copy().view(place.dtype) if len(target) else target
            else:
                source = _values_at(self._data, place.dtype, spans(offsets, lengths[part], step))
            if indices_below is not None:
                check_indices(source, indices_below)
            with np.errstate(all="ignore"):
                target[:] = source

        parallel_map(copy, range(len(tasks)))
        return items


def read_records(path: Path, header: Header, most_bytes: int = -1) -> dict[str, Records]:
    if header.is_text:
        return _read_text(path, header)
    data = np.fromfile(path, np.uint8, most_bytes, offset=header.byte_count)
    found, at = {}, 0
    for element in header.elements:
        places, at = _even_places(element, data, at) or _uneven_places(element, data, at)
        found[element.name] = Records(element, data, places)
    return found


def _values_at(data: U8_1D, dtype: np.dtype[Any], offsets: range | Array) -> Array:
    if len(offsets) == 0:
        return np.zeros(0, dtype)
    if isinstance(offsets, range):
        return np.ndarray(len(offsets), dtype, data, offsets.start, (offsets.step,))
    at_every_byte: Array = np.ndarray(len(data) - dtype.itemsize + 1, dtype, data, 0, (1,))
    return at_every_byte[offsets]


def _even_places(element: Element, data: U8_1D, start: int) -> tuple[dict[str, _Place], int] | None:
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
            if (_values_at(data, each.length_dtype, before) != length).any():
                return None
            check_size(triangles=length * element.count // 8)
            lengths = np.broadcast_to(np.int32(length), element.count)
        places[each.name] = _Place(each.dtype, offsets, lengths)
    return places, start + size * element.count


def _uneven_places(element: Element, data: U8_1D, start: int) -> tuple[dict[str, _Place], int]:
    sizes = np.array([_sizes(each) for each in element.properties], np.int64)
    bounds = np.empty(min(element.count, len(data) - start) + 1, np.int64)
    bounds[0] = start
    whole = _find_records(data, sizes, bounds)
    if whole < element.count:
        raise cut_short(element.count, whole, element.plural)
    return _places_within(element, data, bounds), int(bounds[-1])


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


def _places_within(element: Element, data: U8_1D, bounds: I64_1D) -> dict[str, _Place]:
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
            stated, at = _values_at(data, each.length_dtype, at), at + each.length_dtype.itemsize
            require((stated >= 0) & (stated <= (ends - at) // size))
            check_size(triangles=int(stated.sum()) // 8)
            lengths = stated.astype(np.int32)
        places[each.name] = _Place(each.dtype, at, lengths)
        at = at + (size if lengths is None else size * lengths)
    require(at <= ends)
    return places


def _read_text(path: Path, header: Header) -> dict[str, Records]:
    numbers, counts = map(np.concatenate, zip(*map_chunks(path, _parse_chunk, header.byte_count), strict=True))
    data, bounds = numbers.view(np.uint8), np.concatenate([[0], np.cumsum(counts, dtype=np.int64) * _DOUBLE.itemsize])
    found, line = {}, 0
    for element in (element for element in header.elements if element.properties):
        if line + element.count > len(counts):
            raise cut_short(element.count, len(counts) - line, element.plural)
        doubles = [Property(each.name, _DOUBLE, each.length_dtype and _DOUBLE) for each in element.properties]
        as_doubles, own = replace(element, properties=doubles), bounds[line : line + element.count + 1]
        own_counts = counts[line : line + element.count]
        is_even = element.count and (own_counts == own_counts[0]).all()
        # The first line alone shows whether lines of this length hold exactly one record.
        first = (
            is_even
            and _places_within(as_doubles, data, own[:2])
            and _even_places(replace(as_doubles, count=1), data, int(own[0]))
        )
        even = _even_places(as_doubles, data, int(own[0])) if first and first[1] == own[1] else None
        found[element.name] = Records(element, data, even[0] if even else _places_within(as_doubles, data, own))
        line += element.count
    return found


def _parse_chunk(text: U8_1D) -> tuple[F64_1D, Array]:
    numbers, counts = np.empty(len(text) // 2), np.zeros(len(text) // 2, np.int64)
    lines = _parse_lines(text, numbers, counts)
    if lines < 0:
        raise BadLine(~lines)
    return numbers[: counts[:lines].sum()].copy(), counts[:lines].astype(np.int32)


@kernel
def _parse_lines(text: U8_1D, numbers: F64_1D, counts: I64_1D) -> int:
    """Count the lines that hold numbers, or return the complement of a bad word's offset."""
    at = total = lines = 0
    while at < len(text):
        if text[at] <= SPACE:
            lines += is_line_end(text[at]) & (counts[lines] > 0)
            at += 1
        elif text[at] == HASH:
            at = line_end(text, at)
        else:
            numbers[total], end = read_number(text, at)
            if end < 0:
                return ~at
            counts[lines] += 1
            at, total = end, total + 1
    return lines
