"""Files that appear whole or not at all, and the folder for caches."""

import os
import time
from pathlib import Path

import platformdirs

# Windows's errors for a file that is open elsewhere: access is denied, or sharing is violated.
_IN_USE = 5, 32
# A virus scanner, an indexer or our own viewer lets go within these.
_PAUSES_SECONDS = 0.01, 0.03, 0.1, 0.3, 1.0


def user_cache_dir() -> Path:
    return Path(os.environ.get("POLYKILN_CACHE_DIR") or platformdirs.user_cache_dir("polykiln", appauthor=False))


def write_whole(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        partial.write_bytes(data)
        move_into_place(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def move_into_place(finished: Path, path: Path) -> None:
    """Windows neither moves nor replaces a file that is open, so there this waits a little for it."""
    for pause in (*_PAUSES_SECONDS, None):
        try:
            finished.replace(path)
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
            if pause is None:
                raise PermissionError(error.errno, f"{path.name} is read-only, or open in another program") from None
            time.sleep(pause)
        else:
            return
