"""A map that is kept in a temporary file. It is read and written, never mapped, so it costs no resident memory."""

import contextlib
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import Raster, Window

# The file holds one band of this many columns after another, so a tile takes two reads and a long strip a few dozen.
_BAND_COLUMNS = 256


class ScratchRaster:
    """It starts as zeros. Any thread may read or write, and the file goes with the last reference to it."""

    def __init__(self, folder: Path, shape: tuple[int, int], dtype: DTypeLike, file: Any = None) -> None:
        """`file` is an unbuffered one to take over, which another process may have filled."""
        self.shape, self.dtype = (int(shape[0]), int(shape[1])), np.dtype(dtype)
        self._folder = folder
        self._using = threading.Lock()
        with self._file_access():
            folder.mkdir(parents=True, exist_ok=True)
            self._file = file or tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)

    @property
    def raster(self) -> Raster:
        return Raster(self.shape, self.read)

    def read(self, window: Window) -> Array:
        values = np.empty((window.rows, window.columns), self.dtype)
        for offset, width, in_band, in_window in self._bands(window):
            with self._file_access():
                band = self._load(offset, window.rows, width)
            values[:, in_window] = band[:, in_band]
        return values

    def write(self, row: int, column: int, values: Array) -> None:
        for offset, width, in_band, in_window in self._bands(Window(row, column, *values.shape)):
            if in_band.stop - in_band.start == width:
                band = np.ascontiguousarray(values[:, in_window], self.dtype)
                with self._file_access():
                    self._store(offset, band)
                continue
            with self._file_access():
                band = self._load(offset, len(values), width)
                band[:, in_band] = values[:, in_window]
                self._store(offset, band)

    def _bands(self, window: Window) -> Iterator[tuple[int, int, slice, slice]]:
        """For each: where the window's rows start in the file, its width, and the columns that the two share."""
        row, column, rows, columns = map(int, window)
        if min(window) < 0 or row + rows > self.shape[0] or column + columns > self.shape[1]:
            raise ValueError(f"{window} does not lie within {self.shape}")
        for first in range(column - column % _BAND_COLUMNS, column + columns if rows else 0, _BAND_COLUMNS):
            width = min(_BAND_COLUMNS, self.shape[1] - first)
            start, stop = max(first, column), min(first + width, column + columns)
            offset = (first * self.shape[0] + row * width) * self.dtype.itemsize
            yield offset, width, slice(start - first, stop - first), slice(start - column, stop - column)

    def _load(self, offset: int, rows: int, width: int) -> Array:
        band = np.empty((rows, width), self.dtype)
        data = band.reshape(-1).view(np.uint8)
        self._file.seek(offset)
        data[self._file.readinto(data.data) or 0 :] = 0  # past the end of the file, nothing has been written
        return band

    def _store(self, offset: int, band: Array) -> None:
        data = band.reshape(-1).view(np.uint8).data
        self._file.seek(offset)
        while data:
            data = data[self._file.write(data) :]

    @contextlib.contextmanager
    def _file_access(self) -> Iterator[None]:
        try:
            with self._using:
                yield
        except OSError as error:
            raise PolykilnError(
                f"cannot keep a temporary map in {self._folder}: {error.strerror}. Make room on that disk."
            ) from None


NewRaster: TypeAlias = Callable[[tuple[int, int], DTypeLike], ScratchRaster]
