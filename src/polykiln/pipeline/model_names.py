"""What a model is called, and which `.toml` files are models rather than settings."""

import os
from pathlib import Path

from polykiln.core.errors import PolykilnError

FIELD_SUFFIX = ".sdf.toml"
MISNAMED_FIELD = f"it seems to be a distance field. Rename it to end in {FIELD_SUFFIX}."


def is_field(path: Path) -> bool:
    return path.name.lower().endswith(FIELD_SUFFIX)


def is_scene_file(path: Path) -> bool:
    return path.suffix.lower() == ".toml" and not is_field(path)


def terrain_file(path: Path) -> Path | None:
    """If that names a compiled terrain, or the folder of one."""
    if path.suffix.lower() == ".pkterrain":
        return path
    return inner if os.path.isfile(inner := path / "terrain.pkterrain") else None  # noqa: PTH113 (never raises)


def model_name(path: Path) -> str:
    return Path(path.stem).stem if is_field(path) else path.stem


def checked_name(name: object) -> str:
    """Of a model that has no file."""
    if not isinstance(name, str) or not name or any(mark in name for mark in "/\\:\0"):
        raise PolykilnError(f"the name {name!r} cannot be that of a file.")
    return name
