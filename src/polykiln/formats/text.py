"""Large text files: cut into runs of whole lines that are parsed on all cores, and the numbers in them."""

import codecs
import itertools
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

from polykiln.core.arrays import U8_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.kernels import inline
from polykiln.core.parallel import parallel_map
from polykiln.formats.checks import damaged, quoted

Result = TypeVar("Result")

CHUNK_BYTES = 1 << 20
# Kernels look ahead without checking the length, so each chunk ends in this many line feeds.
PADDING = 8
LINE_FEED, RETURN, SPACE, HASH, PLUS, MINUS, POINT, SLASH, ZERO, BACKSLASH = b"\n\r #+-./0\\"
LOWER_CASE = 0x20  # the bit that makes a letter so
POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(309)])
_EXPONENT = ord("e")
_NAN, _INF = int.from_bytes(b"nan"), int.from_bytes(b"inf")
_FULL_MANTISSA = 10**17  # one more digit still fits an int64
_LINE_END = re.compile(rb"[^\\\s][ \t]*[\r\n]")  # a backslash continues the line
_AS_WINDOWS = "polykiln-windows-1252"


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_AS_WINDOWS, _as_windows)


class BadLine(Exception):
    """A parser's complaint about the line round `offset` in its chunk."""

    def __init__(self, offset: int) -> None:
        self.offset = offset


def decode(data: bytes) -> str:
    """UTF-8. Bytes that are not are taken for Windows-1252, in which many tools write names on Windows."""
    return data.decode("utf-8-sig", _AS_WINDOWS)


def map_chunks(path: Path, parse: Callable[[U8_1D], Result], start: int = 0) -> list[Result]:
    """`parse` of each run of whole lines from byte `start` on. The file is never in memory all at once."""
    size = path.stat().st_size
    with path.open("rb") as file:
        cuts = [len(codecs.BOM_UTF8) if start == 0 and file.read(3) == codecs.BOM_UTF8 else start]
        for guess in range(start + CHUNK_BYTES, size, CHUNK_BYTES):
            file.seek(guess)
            if found := _LINE_END.search(file.read(min(4096, CHUNK_BYTES))):
                cuts.append(guess + found.end())

    def read(span: tuple[int, int]) -> Result | BadLine:
        text = np.full(span[1] - span[0] + PADDING, LINE_FEED, np.uint8)
        with path.open("rb") as file:
            file.seek(span[0])
            file.readinto(text[:-PADDING].data)
        try:
            return parse(text)
        except BadLine as complaint:
            return BadLine(span[0] + complaint.offset)

    results = []
    for result in parallel_map(read, itertools.pairwise([*cuts, size])):
        if isinstance(result, BadLine):  # raised here so that it is the first, whichever thread met it
            raise _line_error(path, result.offset)
        results.append(result)
    return results


def _line_error(path: Path, offset: int) -> PolykilnError:
    with path.open("rb") as file:
        number = 1 + sum(file.read(min(CHUNK_BYTES, offset - at)).count(b"\n") for at in range(0, offset, CHUNK_BYTES))
        file.seek(max(offset - 200, 0))
        before, after = file.read(min(offset, 200)), file.read(200)
    line = decode(re.split(rb"[\r\n]", before)[-1] + re.split(rb"[\r\n]", after)[0]).strip()
    if re.search(r"\d,\d", line):
        return PolykilnError(
            f"line {number:,} has commas in its numbers: {quoted(line)}. Export it again with decimal points."
        )
    if len(after) < 200 and not re.search(rb"[\r\n]", after):
        return damaged(f"the file ends in the middle of line {number:,}: {quoted(line)}")
    return damaged(f"line {number:,} cannot be read: {quoted(line)}")


@inline
def is_line_end(letter: int) -> bool:
    return (letter == LINE_FEED) | (letter == RETURN)


@inline
def is_digit(letter: int) -> bool:
    return (letter >= ZERO) & (letter <= ZERO + 9)


@inline
def line_end(text: Array, at: int) -> int:
    while not is_line_end(text[at]):
        at += 1
    return at


@inline
def word_end(text: Array, at: int) -> int:
    while text[at] > SPACE:
        at += 1
    return at


@inline
def three_letters(text: Array, at: int) -> int:
    """The next three bytes in lower case, to compare with `int.from_bytes(b"abc")`."""
    return int((text[at] | LOWER_CASE) << 16 | (text[at + 1] | LOWER_CASE) << 8 | text[at + 2] | LOWER_CASE)


@inline
def read_integer(text: Array, at: int) -> tuple[int, int]:
    """The integer at `at`, held within 10^17, and where it ends. With no digits it ends where it began."""
    sign = -1 if text[at] == MINUS else 1
    first = end = at + ((text[at] == MINUS) | (text[at] == PLUS))
    value = 0
    while is_digit(text[end]):
        value = min(value * 10 + (text[end] - ZERO), _FULL_MANTISSA)
        end += 1
    return sign * value, end if end > first else at


@inline
def read_number(text: Array, at: int) -> tuple[float, int]:
    """The number at `at` and where it ends, or -1 for that if the word there is no number."""
    sign = -1.0 if text[at] == MINUS else 1.0
    at += (text[at] == MINUS) | (text[at] == PLUS)
    mantissa = power = digits = after_point = 0
    while True:
        letter = text[at]
        if is_digit(letter):
            digits += 1
            power -= after_point
            if mantissa < _FULL_MANTISSA:
                mantissa = mantissa * 10 + (letter - ZERO)
            else:
                power += 1
        elif letter == POINT and after_point == 0:
            after_point = 1
        else:
            break
        at += 1
    if digits == 0:
        word = three_letters(text, at)
        return math.nan, word_end(text, at) if (word == _NAN) | (word == _INF) else -1
    if letter == HASH and text[at - 1] == POINT:  # Microsoft's 1.#QNAN and 1.#INF
        return math.nan, word_end(text, at)
    if letter | LOWER_CASE == _EXPONENT:
        exponent, end = read_integer(text, at + 1)
        power += exponent
        at = end if end > at + 1 else at
    scale = POWERS_OF_TEN[min(abs(power), len(POWERS_OF_TEN) - 1)]
    ends_well = (text[at] <= SPACE) | (text[at] == HASH) | (text[at] == BACKSLASH)
    return sign * (mantissa / scale if power < 0 else mantissa * scale), at if ends_well else -1
