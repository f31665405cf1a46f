"""Files that appear whole or not at all, and the folder for caches."""

import os
from pathlib import Path

import platformdirs


def user_cache_dir() -> Path:
    return Path(os.environ.get("POLYKILN_CACHE_DIR") or platformdirs.user_cache_dir("polykiln", appauthor=False))


def write_whole(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
