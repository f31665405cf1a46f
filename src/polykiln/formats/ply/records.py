"""A PLY's body, as columns. Text is first turned into doubles, and then read as if it were binary."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import F64_1D, I64_1D, U8_1D, Array
from polykiln.core.kernels import kernel
from polykiln.core.parallel import parallel_map, ranges
from polykiln.formats.checks import check_indices, cut_short
from polykiln.formats.ply.header import Element, Header, Property
from polykiln.formats.ply.places import Place, even_places, places_within, uneven_places, values_at
from polykiln.formats.text import HASH, SPACE, BadLine, is_line_end, line_end, map_chunks, read_number
from polykiln.geometry.polygons import spans, starts_of

RECORDS_PER_TASK = 65_536
_DOUBLE = np.dtype(np.float64)


class Records:
    """One element's properties. Nothing is copied until it is asked for."""

    def __init__(self, element: Element, data: U8_1D, places: dict[str, Place]) -> None:
        self.count = element.count
        self.declared_types = {each.name: each.dtype for each in element.properties}
        self._data = data
        self._places = places

    def columns(self, *choices: str) -> list[Array] | None:
        """The columns of the first choice, such as "x y z", whose names are all single values here."""
        for choice in choices:
            places = [self._places.get(name) for name in choice.split()]
            if all(place and place.lengths is None for place in places):
                return [values_at(self._data, place.dtype, place.offsets) for place in places if place]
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
                source = values_at(self._data, whole, offsets).copy().view(place.dtype) if len(target) else target
            else:
                source = values_at(self._data, place.dtype, spans(offsets, lengths[part], step))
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
        places, at = even_places(element, data, at) or uneven_places(element, data, at)
        found[element.name] = Records(element, data, places)
    return found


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
            and places_within(as_doubles, data, own[:2])
            and even_places(replace(as_doubles, count=1), data, int(own[0]))
        )
        even = even_places(as_doubles, data, int(own[0])) if first and first[1] == own[1] else None
        found[element.name] = Records(element, data, even[0] if even else places_within(as_doubles, data, own))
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
