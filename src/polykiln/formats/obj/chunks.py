"""One run of an OBJ's lines, as arrays. Vertices and faces are parsed by a kernel, and all else is left as text."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_2D, I32_1D, I32_2D, I64_1D, I64_2D, U8_1D, U8_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.formats.text import (
    BACKSLASH,
    HASH,
    LINE_FEED,
    LOWER_CASE,
    PADDING,
    RETURN,
    SLASH,
    SPACE,
    BadLine,
    is_line_end,
    line_end,
    read_integer,
    read_number,
    three_letters,
    word_end,
)

# The tables that a face's corner points into, in the order of its slashes.
VERTICES, UVS, NORMALS = 0, 1, 2
_CORNERS, _FACES, _STATEMENTS, _WIDEST_VERTEX = 3, 4, 5, 6
_MOST_NUMBERS = 7  # x y z r g b a
_LARGEST_INDEX = 2**31 - 1
_V, _T, _N, _F = b"vtnf"
_POLYPAINT = int.from_bytes(b"mrg")


class Statement(NamedTuple):
    faces_before: int  # within the chunk
    line: bytes


class Chunk(NamedTuple):
    """Indices count from 1, and 0 is none. Those that are `relative` count from the chunk's first row."""

    tables: tuple[Array, Array, Array]
    colors: Array | None  # NaN where a vertex has none
    face_sizes: I32_1D
    indices: list[Array | None]  # per table; None where no corner has one
    relative: list[Array | None]
    statements: list[Statement]


class _Scratch(NamedTuple):
    rows: F64_2D  # every vertex, UV and normal, in the file's order
    row_tables: U8_1D
    indices: I32_2D  # a row per table
    relative: U8_2D
    face_sizes: I32_1D
    statements: I64_2D  # start, end, faces before
    counts: I64_1D


def parse_chunk(text: U8_1D) -> Chunk:
    # A line or a corner takes two bytes at least, and a row four. Pages that stay untouched cost nothing.
    most = len(text) // 2
    scratch = _Scratch(
        np.empty((most // 2 + 1, _MOST_NUMBERS)),
        np.empty(most, np.uint8),
        np.empty((3, most), np.int32),
        np.empty((3, most), np.uint8),
        np.empty(most, np.int32),
        np.empty((most, 3), np.int64),
        np.zeros(_WIDEST_VERTEX + 1, np.int64),
    )
    if (fault := _parse_lines(text, scratch)) >= 0:
        raise BadLine(fault)
    *row_counts, corners, faces, statements, widest = scratch.counts.tolist()
    rows, row_tables = scratch.rows[: sum(row_counts)], scratch.row_tables[: sum(row_counts)]
    vertices, uvs, normals = (
        rows[:count] if count in (0, len(rows)) else rows[row_tables == table] for table, count in enumerate(row_counts)
    )
    with np.errstate(over="ignore"):
        return Chunk(
            (vertices[:, :3].copy(), uvs[:, :2].astype(np.float32), normals[:, :3].astype(np.float32)),
            vertices[:, 3:widest].astype(np.float32) if widest >= 6 else None,
            scratch.face_sizes[:faces].copy(),
            [each.copy() if each.any() else None for each in scratch.indices[:, :corners]],
            [each.astype(np.bool_) if each.any() else None for each in scratch.relative[:, :corners]],
            [Statement(at, text[start:end].tobytes()) for start, end, at in scratch.statements[:statements].tolist()],
        )


@kernel
def _parse_lines(text: U8_1D, scratch: _Scratch) -> int:
    """Return the offset of a line that cannot be read, or -1."""
    at, counts = 0, scratch.counts
    while at < len(text) - PADDING:
        start, letter = at, text[at] | LOWER_CASE
        if text[at] <= SPACE:
            at += 1
            continue
        at = word_end(text, at)
        second, table = text[start + 1] | LOWER_CASE, -1
        if letter == _V and at - start <= 2:
            table = VERTICES if at - start == 1 else UVS if second == _T else NORMALS if second == _N else -1
        if table >= 0:
            at = _parse_row(text, at, table, scratch)
        elif letter == _F and at - start == 1:
            at = _parse_face(text, at, scratch)
        else:
            at = line_end(text, at)
            if text[start] != HASH or three_letters(text, start + 1) == _POLYPAINT:
                while text[start] != HASH:
                    joined = _past_continuation(text, at - 1)
                    if joined <= at:
                        break
                    at = line_end(text, joined)
                row = counts[_STATEMENTS]
                scratch.statements[row, 0], scratch.statements[row, 1] = start, at
                scratch.statements[row, 2] = counts[_FACES]
                counts[_STATEMENTS] += 1
        if at < 0:
            return start
    return -1


@inline
def _past_continuation(text: Array, at: int) -> int:
    """The start of the next line if this one ends with a backslash at `at`, or else `at`."""
    if text[at] != BACKSLASH or at + 1 >= len(text) - PADDING:
        return at
    end = at + 1
    while text[end] <= SPACE and not is_line_end(text[end]):
        end += 1
    return end + 1 + ((text[end] == RETURN) & (text[end + 1] == LINE_FEED)) if is_line_end(text[end]) else at


@inline
def _next_word(text: Array, at: int) -> int:
    """Where the line's next word starts, or the complement of where its words end."""
    while True:
        if is_line_end(text[at]) | (text[at] == HASH):
            return ~at
        after = at + 1 if text[at] <= SPACE else _past_continuation(text, at)
        if after == at:
            return at
        at = after


@inline
def _parse_row(text: Array, at: int, table: int, scratch: _Scratch) -> int:
    counts = scratch.counts
    row, found = counts[VERTICES] + counts[UVS] + counts[NORMALS], 0
    while True:
        at = _next_word(text, at)
        if at < 0:
            break
        value, at = read_number(text, at)
        if at < 0:
            return -1
        if found < _MOST_NUMBERS:
            scratch.rows[row, found] = value
            found += 1
    if found < (1 if table == UVS else 3):
        return -1
    # A vertex's fourth or fifth number is a weight, not a colour.
    for column in range(found if found >= 6 else min(found, 3), _MOST_NUMBERS):
        scratch.rows[row, column] = 0.0 if table == UVS else np.nan
    if table == VERTICES:
        counts[_WIDEST_VERTEX] = max(counts[_WIDEST_VERTEX], found)
    scratch.row_tables[row] = table
    counts[table] += 1
    return ~at


@inline
def _parse_face(text: Array, at: int, scratch: _Scratch) -> int:
    counts = scratch.counts
    first = corner = counts[_CORNERS]
    first_slashes = slashes = 0
    while True:
        at = _next_word(text, at)
        if at < 0:
            break
        slashes = 0
        for table in range(3):
            index = 0
            if table == slashes:
                index, end = read_integer(text, at)
                if table == VERTICES and end == at:
                    return -1
                at = end
                if table < NORMALS and text[at] == SLASH:
                    at, slashes = at + 1, slashes + 1
            scratch.relative[table, corner] = index < 0
            index = index + counts[table] + 1 if index < 0 else index
            scratch.indices[table, corner] = max(min(index, _LARGEST_INDEX), -_LARGEST_INDEX)
        if text[at] > SPACE and text[at] != HASH and text[at] != BACKSLASH:
            return -1
        first_slashes = slashes if corner == first else first_slashes
        corner += 1
    is_cut_short = ~at == len(text) - PADDING and (corner - first < 3 or slashes != first_slashes)
    scratch.face_sizes[counts[_FACES]] = corner - first
    counts[_FACES], counts[_CORNERS] = counts[_FACES] + 1, corner
    return -1 if is_cut_short else ~at
