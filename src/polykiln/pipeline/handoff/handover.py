"""What every format and engine is given, and what each gives back."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from polykiln.core.scene import Scene
from polykiln.formats.glb_writer import Compression, Helpers

MANIFEST_VERSION = 1


@dataclass(frozen=True)
class Handover:
    name: str
    scene: Scene
    helpers: Helpers
    map_files: Sequence[Mapping[str, str]]  # for each material: its loose maps, which have its factors in them
    green: str
    compression: Compression  # of the GLB
    diagonal: float
    switch_distances: Sequence[float]  # in diagonals


class Package(NamedTuple):
    files: dict[str, bytes]
    warnings: Sequence[str] = ()


def manifest(**fields: Any) -> bytes:
    """Users' names reach the constant scripts through this alone, so they never enter code."""
    return (json.dumps({"version": MANIFEST_VERSION, **fields}, indent=2) + "\n").encode()
