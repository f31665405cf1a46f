"""Hashes that address the cache, and the cheap stamps that notice a saved file."""

import functools
import hashlib
import io
import os
from collections.abc import Iterable
from pathlib import Path

from polykiln.core.errors import PolykilnError

_PACKAGE = Path(__file__).parent.parent


def key_of(*parts: object) -> str:
    """The parts are other keys and plain option values, whose `repr` is exact."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@functools.cache
def code_version() -> str:
    """Changes with any file of the package, templates too, so that an edited checkout is as safe as a release."""
    digest = hashlib.sha256()
    for folder, subfolders, names in os.walk(_PACKAGE):
        subfolders[:] = sorted({*subfolders} - {"__pycache__"})
        # Hidden files are an editor's or a file browser's.
        for name in sorted(name for name in names if not name.startswith(".")):
            # Every command pays for this, and Path.read_bytes takes twice as long.
            with io.FileIO(f"{folder}/{name}") as file:
                digest.update(file.readall())
    return digest.hexdigest()


def content_of(path: Path) -> str | None:
    """None for a file that cannot be read: that too is a state to remember."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, ValueError):
        return None


def stamps_of(paths: Iterable[Path]) -> dict[Path, object]:
    return {path: _stamp_of(path) for path in paths}


def refuse_if_changed(stamps: dict[Path, object]) -> None:
    """After reading, or else the new content would be stored under the old content's key."""
    if stamps_of(stamps) != stamps:
        raise PolykilnError("it changed while it was being read. Build it again.")


def _stamp_of(path: Path) -> object:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    # The inode and the change time betray a file that was renamed into place with its old date.
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
