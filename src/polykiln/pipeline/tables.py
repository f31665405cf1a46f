"""Turns TOML into the classes that declare its tables, strictly: a key that is misspelt or misplaced is an error."""

from collections.abc import Iterator
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any, TypeVar

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values

Table = TypeVar("Table")


def parse_tables(root: type[Table], given: dict[str, Any], folder: Path) -> Table:
    """The fields of `root` are made as pipeline/keys.py says. Paths start from `folder`."""
    return _table(root, root, given, folder, "", "")


def _table(root: type, kind: type[Table], given: dict[str, Any], folder: Path, header: str, place: str) -> Table:
    """`header` is its dotted name, and `place` starts a message about it."""
    declared = {each.name: each for each in fields(kind)}  # type: ignore[arg-type]
    parsed: dict[str, Any] = {}
    try:
        for key, value in given.items():
            name = key.replace("-", "_")
            if name not in declared:
                raise ValueError(_unknown(root, key, value, header, list(declared)))
            if name in parsed:
                raise ValueError(f"{name} is set twice.")
            inner, metadata = f"{header}.{name}".lstrip("."), declared[name].metadata
            if "kind" in metadata:
                parsed[name] = _value(metadata["kind"], key, value, folder)
            elif "table" in metadata:
                if not isinstance(value, dict):
                    raise ValueError(f"{name} is one table, which starts with the line [{inner}].")
                parsed[name] = _table(root, metadata["table"], value, folder, inner, f"in [{inner}], ")
            else:
                if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
                    raise ValueError(f"{name} is a list of tables, each of which starts with the line [[{inner}]].")
                outer = place if place.startswith("in [[") else ""
                parsed[name] = tuple(
                    _table(root, metadata["tables"], each, folder, inner, f"{outer}in [[{inner}]] number {number}, ")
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
        parsed = kind.parse(value)
    except ValueError as error:
        raise ValueError(f"{key} {error}") from None
    if type(parsed) is tuple:
        return tuple(_from_folder(folder, each) for each in parsed)
    return _from_folder(folder, parsed)


def _from_folder(folder: Path, parsed: object) -> object:
    """A file written on Windows must work in the same repository elsewhere."""
    return folder / str(parsed).replace("\\", "/") if isinstance(parsed, Path) else parsed


def _unknown(root: type, key: str, value: object, header: str, known: list[str]) -> str:
    if header and (key == "version" or key in (each.name for each in fields(root) if "kind" in each.metadata)):
        return f"{key} belongs at the top of the file, before the first table."
    is_table = isinstance(value, dict) or (isinstance(value, list) and any(isinstance(each, dict) for each in value))
    homes = " or ".join(_homes(root, key, ""))
    hint = values.did_you_mean(key, known) or (f" It belongs in {homes}." if homes else f" Use {', '.join(known)}.")
    return f"there is no {'table' if is_table else 'key'} {key}.{hint}"


def _homes(kind: type, key: str, header: str) -> Iterator[str]:
    for each in fields(kind):
        if inner := each.metadata.get("table") or each.metadata.get("tables"):
            name = f"{header}{each.name}"
            if key in (own.name for own in fields(inner)):
                yield f"[{name}]" if "table" in each.metadata else f"[[{name}]]"
            yield from _homes(inner, key, f"{name}.")
