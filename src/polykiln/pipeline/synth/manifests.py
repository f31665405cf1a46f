"""The small JSON file that describes a baked set of images."""

import json
from collections.abc import Mapping
from dataclasses import MISSING
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.toml_files import take_version
from polykiln.pipeline.values import Kind

_MOST_BYTES = 1 << 16


def encode_manifest(table: Mapping[str, object]) -> bytes:
    return (json.dumps(table, indent=2) + "\n").encode()


class Manifest:
    def __init__(self, path: Path, noun: str, version: int) -> None:
        if not path.is_file():
            raise PolykilnError("there is no such file. Check the path.")
        try:
            table = json.loads(path.read_bytes()) if path.stat().st_size <= _MOST_BYTES else None
        except (ValueError, RecursionError):
            table = None
        if not isinstance(table, dict):
            raise PolykilnError(f"it is not the JSON of a {noun}. Name the one that polykiln synth wrote.")
        take_version(table, noun, version)
        self._table = table

    def value(self, key: str, kind: Kind, default: object = MISSING) -> Any:
        if key not in self._table:
            if default is MISSING:
                raise PolykilnError(f"{key} is missing. Make it again with polykiln synth.")
            return default
        try:
            return kind.parse(self._table[key])
        except ValueError as error:
            raise PolykilnError(f"{key} {error}") from None
