"""Stage results on disk, by key. Entries are written whole and never changed, so builds need no lock."""

import contextlib
import hashlib
import os
import re
import time
from pathlib import Path
from typing import Any

from polykiln.pipeline import records

_HEADER = b"polykiln stage 1"
_BODY_START = len(_HEADER) + hashlib.sha256().digest_size
# Nothing with another name is ever deleted: the folder may hold the user's own files.
_OWN_FILE = re.compile(r"[0-9a-f]{64}\.polykiln-stage(\.[0-9a-f]{16}\.partial)?")
# No write takes this long, so an older partial file was left by a killed build.
_ABANDONED_AFTER_SECONDS = 3600


class StageCache:
    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder = folder
        self._max_bytes = max_bytes

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.polykiln-stage"

    def holds(self, key: str) -> bool:
        return self._path(key).exists()

    def load(self, key: str) -> Any:
        """None where the entry is missing or damaged."""
        try:
            with self._path(key).open("rb") as file:
                data = memoryview(bytearray(min(os.fstat(file.fileno()).st_size, self._max_bytes)))
                file.readinto(data)
            if data[:_BODY_START] != _HEADER + _checksum(key, [data[_BODY_START:]]):
                return None
            value = records.decode(data[_BODY_START:])
        except (OSError, ValueError, TypeError, AttributeError, ImportError):
            return None
        with contextlib.suppress(OSError):
            os.utime(self._path(key))
        return value

    def store(self, key: str, value: object) -> None:
        """Raises OSError where the folder cannot be written."""
        pieces = records.encode(value)
        if sum(map(len, pieces)) > self._max_bytes // 2:  # it would push out the rest of its own build
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        partial = Path(f"{self._path(key)}.{os.urandom(8).hex()}.partial")
        try:
            with partial.open("wb") as file:
                file.writelines([_HEADER, _checksum(key, pieces), *pieces])
            # Windows refuses while another build reads the same entry, which then needs no replacing.
            with contextlib.suppress(PermissionError):
                partial.replace(self._path(key))
        finally:
            partial.unlink(missing_ok=True)
        self._evict()

    def _evict(self) -> None:
        """Delete the least recently used entries until the rest fit."""
        entries = []
        for entry in os.scandir(self._folder):
            if _OWN_FILE.fullmatch(entry.name):
                with contextlib.suppress(OSError):
                    status = entry.stat()
                    if not entry.name.endswith(".partial"):
                        entries.append((status.st_mtime_ns, status.st_size, entry.path))
                    elif time.time() - status.st_mtime > _ABANDONED_AFTER_SECONDS:
                        Path(entry.path).unlink()
        kept = 0
        for _, size, path in sorted(entries, reverse=True):
            kept += size
            if kept > self._max_bytes:
                with contextlib.suppress(OSError):
                    Path(path).unlink()


def _checksum(key: str, pieces: list[bytes | memoryview]) -> bytes:
    digest = hashlib.sha256(key.encode())
    for piece in pieces:
        digest.update(piece)
    return digest.digest()
