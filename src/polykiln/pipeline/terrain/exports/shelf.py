"""Finished files, which wait on disk until they are published."""

import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from polykiln.core.terrain import Window
from polykiln.formats.scratch_raster import ScratchRaster

_ROW_BYTES, _MOST_ROWS = 256, 1 << 40


class Shelf(Mapping[str, bytes]):
    """By name, in sorted order. Any thread may add one. They share one temporary file, which goes with the shelf."""

    def __init__(self, scratch: Path) -> None:
        self._store = ScratchRaster(scratch, (_MOST_ROWS, _ROW_BYTES), np.uint8)
        self._places: dict[str, tuple[int, int]] = {}
        self._rows, self._adding = 0, threading.Lock()

    def add(self, name: str, data: bytes) -> None:
        whole, rest = divmod(len(data), _ROW_BYTES)
        with self._adding:
            row, self._rows = self._rows, self._rows + whole + 1
            self._places[name] = row, len(data)
        values = np.frombuffer(data, np.uint8)
        self._store.write(row, 0, values[: len(data) - rest].reshape(whole, _ROW_BYTES))
        self._store.write(row + whole, 0, values[None, len(data) - rest :])

    def __getitem__(self, name: str) -> bytes:
        row, size = self._places[name]
        return self._store.read(Window(row, 0, size // _ROW_BYTES + 1, _ROW_BYTES)).reshape(-1)[:size].tobytes()

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._places))

    def __len__(self) -> int:
        return len(self._places)
