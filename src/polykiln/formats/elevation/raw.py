"""Files of bare samples: RAW, whose layout must be found from its size and smoothness, and SRTM's `.hgt`."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import ranges
from polykiln.formats.elevation.names import RAW_ENCODINGS
from polykiln.formats.elevation.source import PIECE_SAMPLES, Piece, Source, Stated, check_shape
from polykiln.formats.georeference import DEGREES, Georeference, metres_per_degree

_TILE_NAME = re.compile(r"([NS])([0-8]\d|90)_?([EW])(0\d\d|1[0-7]\d|180)", re.IGNORECASE)
_SAMPLE_BYTES = {".r16": (2,), ".r32": (4,), ".raw": (2, 4, 1)}
_PROBED_ROWS = 16
# The wrong byte order is usually a hundred times rougher. Pure noise is as rough either way, and keeps the usual one.
_CLEARLY_SMOOTHER = 0.7
_SHAPE_ADVICE = "Give its size with --shape."


def open_hgt(path: Path) -> Source:
    side = math.isqrt((size := path.stat().st_size) // 2)
    if 2 * side**2 != size or side < 2:
        raise PolykilnError(
            f"it has {size:,} bytes, but an SRTM tile has 1,201 or 3,601 squared samples of 2. Download it again."
        )
    step, stated = 1 / (side - 1), Stated(height_scale=1.0, nodata=-32768)
    if name := _TILE_NAME.search(path.stem):
        south = int(name[2]) * (1 if name[1].upper() == "N" else -1)
        west = int(name[4]) * (1 if name[3].upper() == "E" else -1)
        width, depth = (metres_per_degree(south + 0.5) * step).tolist()
        matrix = np.array([[step, 0, west], [0, -step, south + 1]])
        stated = replace(stated, georeference=Georeference(DEGREES, matrix, (west + 0.5, south + 0.5), west + 0.5))
    else:
        width, depth = (metres_per_degree(0) * step).tolist()
        unnamed = "Its name gives no place, as N44W072.hgt does, so its cells are taken as at the equator."
        stated = replace(stated, assumptions=(unnamed,))
    return _source(path, (side, side), np.dtype(">i2"), replace(stated, cell_size=(width, depth)))


def open_raw(path: Path, encoding: str | None, shape: tuple[int, int] | None) -> Source:
    size = path.stat().st_size
    usual = [
        name for name, kind in RAW_ENCODINGS.items() if np.dtype(kind).itemsize in _SAMPLE_BYTES[path.suffix.lower()]
    ]
    fitting = {}
    for name in [encoding] if encoding else usual:
        dtype = np.dtype(RAW_ENCODINGS[name])
        rows, columns = shape or (math.isqrt(size // dtype.itemsize),) * 2
        if rows * columns * dtype.itemsize == size:
            check_shape(rows, columns, least=2)
            fitting[name] = (rows, columns), _probe(path, (rows, columns), dtype)
    if not fitting:
        if shape:
            raise PolykilnError(
                f"its {size:,} bytes are not {shape[1]:,} by {shape[0]:,} samples. Check --shape and --encoding."
            )
        raise PolykilnError(f"its {size:,} bytes make no square map. {_SHAPE_ADVICE}")
    name = encoding or _likeliest({name: probe for name, (_, probe) in fitting.items()}, shape is not None)
    (rows, columns), probe = fitting[name]
    told = f"It is read as {columns:,} by {rows:,} samples of {name}. --shape and --encoding change that."
    skewed = f"its rows do not match their neighbours, so it may not be {columns:,} samples wide. {_SHAPE_ADVICE}"
    stated = Stated(assumptions=() if encoding and shape else (told,), warnings=(skewed,) if _is_skewed(probe) else ())
    return _source(path, (rows, columns), probe.dtype, stated)


def _probe(path: Path, shape: tuple[int, int], dtype: np.dtype[Any]) -> Array:
    """(count, 2, columns): pairs of rows from all over it."""
    rows, columns = shape
    firsts = np.unique(np.linspace(0, rows - 2, _PROBED_ROWS).astype(np.int64))
    pairs = [np.fromfile(path, dtype, 2 * columns, offset=int(row) * columns * dtype.itemsize) for row in firsts]
    return np.array(pairs, dtype).reshape(-1, 2, columns)


def _likeliest(probes: dict[str, Array], has_shape: bool) -> str:
    floats = {name: _sane_share(probe) for name, probe in probes.items() if probe.dtype.kind == "f"}
    if floats:
        best = max(floats, key=floats.__getitem__)
        if floats[best] > 0.99:
            return best
        # Samples of two bytes would make the bytes alternate. Only a map twice as wide as it is deep has this size.
        if "u8" not in probes or _steps(probes["u8"]) > 1.5 * _steps(probes["u8"][:, :, ::2]):
            if has_shape:
                raise PolykilnError("its samples are not floats. Check --shape and --encoding.")
            raise PolykilnError(f"it is not a square map of floats or of bytes. {_SHAPE_ADVICE}")
        return "u8"
    best = next(iter(probes))
    for name, probe in probes.items():
        if _steps(probe) < _CLEARLY_SMOOTHER * _steps(probes[best]):
            best = name
    return best


def _sane_share(values: Array) -> float:
    """Bytes in the wrong order have exponents from all over. The greatest floats stand for no data."""
    sizes = np.abs(values)
    return float(np.mean((sizes == 0) | ((sizes > 1e-12) & (sizes < 1e7)) | ~(sizes < 3e38)))


def _steps(probe: Array) -> float:
    return float(np.abs(np.diff(probe.astype(np.float64))).sum() / max(probe[:, :, 1:].size, 1))


def _is_skewed(probe: Array) -> bool:
    """Read at the wrong width, a sample's neighbour in the next row is no more like it than any other."""
    values = np.nan_to_num(probe.astype(np.float64)).clip(-1e7, 1e7)
    along, down = np.median(np.abs(np.diff(values))), np.median(np.abs(values[:, 0] - values[:, 1]))
    return bool(down > 8 * along > 0 and down > 0.5 * np.median(np.abs(values - np.median(values))))


def _source(path: Path, shape: tuple[int, int], dtype: np.dtype[Any], stated: Stated) -> Source:
    rows, columns = shape

    def pieces() -> Iterator[Piece]:
        with path.open("rb") as file:
            for start, stop in ranges(rows, max(PIECE_SAMPLES // columns, 1)):
                values = np.fromfile(file, dtype, (stop - start) * columns).astype(dtype.newbyteorder("="), copy=False)
                yield Piece(start, 0, values.reshape(-1, columns, 1))

    return Source(shape, dtype.newbyteorder("="), pieces(), stated=stated)
