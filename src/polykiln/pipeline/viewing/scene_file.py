"""Reads a `scene.toml`, strictly: a key that is misspelt or misplaced is an error."""

from collections.abc import Iterator
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any, TypeVar

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.model_names import MISNAMED_FIELD
from polykiln.pipeline.toml_files import read_toml, take_version
from polykiln.pipeline.viewing.copy_tables import PATH_KINDS
from polykiln.pipeline.viewing.description import Description

SCENE_VERSION = 1

Table = TypeVar("Table")


def read_scene_file(path: Path) -> Description:
    with blaming(path):
        given = read_toml(path, "scene")
        take_version(given, "scene", SCENE_VERSION)
        if "source" in given and "assets" not in given:
            raise PolykilnError("it seems to be a recipe, not a scene. Build it, and name the asset that it writes.")
        if "edits" in given:
            raise PolykilnError(MISNAMED_FIELD)
        description = _table(Description, given, path.parent, "", "")
        if not (description.assets or description.instances or description.crowds):
            raise PolykilnError('the scene has no assets. Add a table [[assets]] with a line such as file = "a.glb".')
        return description


def _table(kind: type[Table], given: dict[str, Any], folder: Path, header: str, place: str) -> Table:
    """`header` is its dotted name, and `place` starts a message about it."""
    declared = {each.name: each for each in fields(kind)}  # type: ignore[arg-type]
    parsed: dict[str, Any] = {}
    try:
        for key, value in given.items():
            name = key.replace("-", "_")
            if name not in declared:
                raise ValueError(_unknown(key, value, header, list(declared)))
            if name in parsed:
                raise ValueError(f"{name} is set twice.")
            inner, metadata = f"{header}.{name}".lstrip("."), declared[name].metadata
            if "kind" in metadata:
                parsed[name] = _value(metadata["kind"], key, value, folder)
            elif "table" in metadata:
                if not isinstance(value, dict):
                    raise ValueError(f"{name} is one table, which starts with the line [{inner}].")
                parsed[name] = _table(metadata["table"], value, folder, inner, f"in [{inner}], ")
            else:
                if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
                    raise ValueError(f"{name} is a list of tables, each of which starts with the line [[{inner}]].")
                outer = place if place.startswith("in [[") else ""
                parsed[name] = tuple(
                    _table(metadata["tables"], each, folder, inner, f"{outer}in [[{inner}]] number {number}, ")
                    for number, each in enumerate(value, 1)
                )
        for name, each in declared.items():
            if each.default is MISSING and name not in parsed:
                raise ValueError(f"{name} is missing.")
        return kind(**parsed)
    except ValueError as error:
        raise PolykilnError(f"{place}{error}") from None


def _value(kind: values.Kind, key: str, value: object, folder: Path) -> Any:
    try:
        return _from_folder(folder, kind.parse(_with_slashes(value))) if kind in PATH_KINDS else kind.parse(value)
    except ValueError as error:
        raise ValueError(f"{key} {error}") from None


def _with_slashes(value: object) -> object:
    """A scene written on Windows must work in the same repository elsewhere."""
    items = value if isinstance(value, list) else [value]
    changed = [each.replace("\\", "/") if isinstance(each, str) else each for each in items]
    return changed if isinstance(value, list) else changed[0]


def _from_folder(folder: Path, parsed: object) -> object:
    if isinstance(parsed, tuple):
        return tuple(folder / each if isinstance(each, Path) else each for each in parsed)
    return folder / parsed if isinstance(parsed, Path) else parsed


def _unknown(key: str, value: object, header: str, known: list[str]) -> str:
    if header and (key == "version" or key in (each.name for each in fields(Description) if "kind" in each.metadata)):
        return f"{key} belongs at the top of the file, before the first table."
    is_table = isinstance(value, dict) or (isinstance(value, list) and any(isinstance(each, dict) for each in value))
    homes = " or ".join(_homes(Description, key, ""))
    hint = values.did_you_mean(key, known) or (f" It belongs in {homes}." if homes else f" Use {', '.join(known)}.")
    return f"there is no {'table' if is_table else 'key'} {key}.{hint}"


def _homes(kind: type, key: str, header: str) -> Iterator[str]:
    for each in fields(kind):
        if inner := each.metadata.get("table") or each.metadata.get("tables"):
            name = f"{header}{each.name}"
            if key in (own.name for own in fields(inner)):
                yield f"[{name}]" if "table" in each.metadata else f"[[{name}]]"
            yield from _homes(inner, key, f"{name}.")
