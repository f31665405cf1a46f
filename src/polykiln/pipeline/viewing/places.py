"""Lists of places: a row of `COLUMNS` for each, from a scene file or from a CSV file as spreadsheets save it."""

import csv
import io
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F64_2D, F64_3D
from polykiln.core.errors import PolykilnError
from polykiln.formats.checks import quoted
from polykiln.formats.text import decode
from polykiln.pipeline.names import listed
from polykiln.pipeline.viewing.copy_tables import MOST_PLACES

# With what an empty cell stands for.
COLUMNS = {"x": None, "y": None, "z": None, "turn": 0.0, "scale": 1.0, "tilt_x": 0.0, "tilt_z": 0.0}
MOST_BYTES = 128 << 20
_LINES_TO_HEADER = 50
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class Places(NamedTuple):
    rows: F64_2D
    warnings: tuple[str, ...] = ()


def inline_places(given: Sequence[tuple[float, ...]]) -> Places:
    defaults = tuple(COLUMNS.values())
    return Places(np.array([each + defaults[len(each) :] for each in given], np.float64))


def matrices_of(rows: F64_2D) -> F64_3D:
    """Scaled, tilted about X and then Z, turned about Y, and moved."""
    linear = np.eye(3) * rows[:, 4, None, None]
    for axis, degrees in ((0, rows[:, 5]), (2, rows[:, 6]), (1, rows[:, 3])):
        cosine, sine = np.cos(np.radians(degrees))[:, None], np.sin(np.radians(degrees))[:, None]
        first, second = linear[:, (axis + 1) % 3], linear[:, (axis + 2) % 3]
        first[:], second[:] = cosine * first - sine * second, sine * first + cosine * second
    matrices = np.zeros((len(rows), 4, 4))
    matrices[:, :3, :3], matrices[:, :3, 3], matrices[:, 3, 3] = linear, rows[:, :3], 1.0
    return matrices


def read_places(data: bytes, path: Path) -> Places:
    text = io.StringIO(decode(data), newline=None)
    try:
        header_line, delimiter, names = _header(text)
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        filled = ((header_line + reader.line_num, row) for row in reader if "".join(row).strip())
        found = list(itertools.islice(filled, MOST_PLACES + 1))
    except csv.Error as error:
        raise PolykilnError(f"it is not valid CSV: {error}.") from None
    if not 0 < len(found) <= MOST_PLACES:
        raise PolykilnError(f"it must have from 1 to {MOST_PLACES:,} places below its header.")
    for line, row in found:
        if len(row) > len(names) and "".join(row[len(names) :]).strip():
            raise PolykilnError(f"line {line} has more cells than the header. Write 1.5 for one and a half, not 1,5.")
    lines = [line for line, _ in found]
    cells = {
        name: [row[at].strip() if at < len(row) else "" for _, row in found]
        for at, name in enumerate(names)
        if name in COLUMNS
    }
    _check_marks(cells, lines, delimiter)
    rows = np.empty((len(found), len(COLUMNS)))
    for at, (name, default) in enumerate(COLUMNS.items()):
        rows[:, at] = _numbers(name, cells[name], lines) if name in cells else default
    unused = [quoted(name) for name in names if name and name not in COLUMNS]
    warning = f"{path}: Only the columns {', '.join(COLUMNS)} are read, and not {listed(unused)}."
    return Places(rows, (warning,) * bool(unused))


def _header(text: io.StringIO) -> tuple[int, str, list[str]]:
    """The number of the first line that names x, y and z, what parts them, and all its names."""
    for number, line in enumerate(itertools.islice(text, _LINES_TO_HEADER), 1):
        for delimiter in ",;\t":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in cells]
            if {"x", "y", "z"} <= {*names}:
                if twice := [name for name in COLUMNS if names.count(name) > 1]:
                    raise PolykilnError(f"line {number} names the column {twice[0]} twice.")
                return number, delimiter, names
    raise PolykilnError("it has no header that names the columns x, y and z. Add one, and save it as CSV in UTF-8.")


def _check_marks(cells: dict[str, list[str]], lines: list[int], delimiter: str) -> None:
    """A point or a comma may mark the decimals. Neither is guessed where it may as well part thousands."""
    odd, usual = ".," if delimiter == ";" else ",."
    marked = [(line, cell) for own in cells.values() for line, cell in zip(lines, own, strict=True) if odd in cell]
    is_mixed = marked and any(usual in cell for own in cells.values() for cell in own)
    if is_mixed or (marked and all(_GROUPED.fullmatch(cell) for _, cell in marked)):
        line, cell = min(marked)
        raise PolykilnError(
            f"line {line} has {quoted(cell)}, whose '{odd}' may part thousands or decimals. "
            f"Write no thousands separators, and mark all decimals with '{usual}'."
        )


def _numbers(name: str, cells: list[str], lines: list[int]) -> list[float]:
    default, least = COLUMNS[name], 1e-9 if name == "scale" else -1e12
    found = []
    for line, cell in zip(lines, cells, strict=True):
        try:
            number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")) if cell else default
        except ValueError:
            number = None
        if number is None or not least <= number <= 1e12:
            wanted = "a number above 0" if name == "scale" else "a number"
            raise PolykilnError(f"on line {line}, {name} must be {wanted}, not {quoted(cell) if cell else 'empty'}.")
        found.append(number)
    return found
