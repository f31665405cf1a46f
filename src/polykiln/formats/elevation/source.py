"""An open file, as every format presents it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import MOST_SAMPLES
from polykiln.formats.georeference import Georeference

PIECE_SAMPLES = 1 << 21


@dataclass(frozen=True)
class Stated:
    """What a file says besides its samples. Lengths are in metres."""

    cell_size: tuple[float, float] | None = None
    height_scale: float | None = None
    height_offset: float = 0.0
    map_unit: float | None = None  # of a coordinate system, which heights are likely to share
    nodata: float | None = None
    georeference: Georeference | None = None
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class Piece(NamedTuple):
    row: int
    column: int
    values: Array  # (rows, columns, 1 or 3)
    alpha: Array | None = None  # (rows, columns), from 0 to 1


@dataclass(frozen=True, eq=False)
class Source:
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    pieces: Iterator[Piece]  # read as they are taken, in the file's own order
    is_color: bool = False
    has_alpha: bool = False
    stated: Stated = Stated()


def check_shape(rows: int, columns: int, *, least: int = 1) -> None:
    if max(rows, columns) > MOST_SAMPLES:
        raise PolykilnError(
            f"it is {columns:,} by {rows:,} samples, and the limit is {MOST_SAMPLES:,} a side. Crop or resample it."
        )
    if min(rows, columns) < least:
        raise PolykilnError(f"it is {columns:,} by {rows:,} samples. Use a map of at least {least} by {least}.")
