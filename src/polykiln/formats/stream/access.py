"""Reads from any thread, in a way that lets a rebuild replace the file."""

import os
import threading
import weakref
import zlib
from pathlib import Path

from polykiln.core.errors import PolykilnError

# Windows replaces no file that is open, so there it is opened for each read. Its checksums then tell of a rebuild.
STAYS_OPEN = os.name != "nt"


class Access:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._reading = threading.Lock()
        self._file = self._path.open("rb", buffering=0)
        self.size = os.fstat(self._file.fileno()).st_size
        close = weakref.finalize(self, self._file.close)
        if not STAYS_OPEN:
            close()

    def read(self, offset: int, size: int) -> bytes:
        if self._file.closed:
            with self._path.open("rb") as file:
                file.seek(offset)
                return file.read(size)
        with self._reading:
            self._file.seek(offset)
            return self._file.read(size)

    def checked(self, offset: int, size: int, checksum: int) -> bytes:
        try:
            data = self.read(offset, size)
        except OSError as error:
            raise PolykilnError(f"it cannot be read: {error.strerror}") from None
        if len(data) != size or zlib.crc32(data) != checksum:
            raise PolykilnError("its checksum is wrong")
        return data
