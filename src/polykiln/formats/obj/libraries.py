"""MTL files, found and parsed but not yet interpreted."""

import contextlib
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from polykiln.core.warning_kinds import warning
from polykiln.formats.checks import quoted
from polykiln.formats.linked_files import LinkedFiles
from polykiln.formats.obj.statements import split_statement

# Far beyond any real library: a file this large is something else under the wrong name.
MAX_LIBRARY_BYTES = 64 << 20
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_OPTION = re.compile(
    rf"-(o|s|t|mm|bm|boost|texres)((?: +{_NUMBER}){{1,3}}) +"
    r"|-(blendu|blendv|cc|clamp|imfchan|type|colorspace) +(\S+) +",
    re.IGNORECASE,
)
_MAP_KEYS_WITHOUT_PREFIX = ("bump", "norm", "disp", "decal", "refl")


@dataclass(frozen=True)
class MapStatement:
    file_name: str
    options: dict[str, str]


@dataclass(frozen=True)
class Definition:
    """Keys are in lower case."""

    library: Path
    numbers: dict[str, list[float]] = field(default_factory=dict)
    maps: dict[str, MapStatement] = field(default_factory=dict)


def read_libraries(statements: Iterable[str], files: LinkedFiles) -> dict[str, Definition]:
    """The materials of each "mtllib" statement, by name."""
    definitions: dict[str, Definition] = {}
    for path in dict.fromkeys(path for statement in statements for path in _find(statement, files)):
        try:
            if path.stat().st_size > MAX_LIBRARY_BYTES:
                files.warnings.append(
                    warning("missing-file", f"The material file {quoted(path.name)} is past the limit of 64 MiB.")
                )
            else:
                definitions = _parse(path, files.warnings) | definitions
        except OSError as error:
            files.warnings.append(
                warning("missing-file", f"The material file {quoted(path.name)} cannot be read: {error.strerror}.")
            )
    return definitions


def find_textures(definitions: dict[str, Definition], files: LinkedFiles) -> None:
    for definition in definitions.values():
        for statement in definition.maps.values():
            files.find_texture(statement.file_name, definition.library)


def finite_numbers(text: str) -> list[float]:
    """Empty unless every word is one."""
    with contextlib.suppress(ValueError):
        if all(abs(value) < math.inf for value in map(float, text.split())):
            return list(map(float, text.split()))
    return []


def _find(statement: str, files: LinkedFiles) -> list[Path]:
    """A statement is one name that may hold spaces, or several names."""
    if whole := files.find(statement):
        return [whole]
    names = re.split(r'(?<=\.mtl)"? +', statement, flags=re.IGNORECASE)
    found = {name: files.find(name) for name in names}
    # Users rename a model and its library together, which leaves the old name inside the model.
    if not any(found.values()) and (namesake := files.find(f"{files.model.stem}.mtl")):
        return [namesake]
    for name in (name for name, path in found.items() if path is None):
        files.warnings.append(
            warning("missing-file", f"The material file {quoted(name)} was not found. Put it beside the model.")
        )
    return list(filter(None, found.values()))


def _parse(path: Path, warnings: list[str]) -> dict[str, Definition]:
    definitions, current = {}, Definition(path)
    for line in path.read_bytes().splitlines():
        key, rest = split_statement(line)
        if key == "newmtl":
            current = definitions[rest] = Definition(path)
        elif key.startswith("map_") or key in _MAP_KEYS_WITHOUT_PREFIX:
            if (statement := _map_statement(rest)).file_name:
                current.maps[key] = statement
        elif values := finite_numbers(rest.partition("#")[0]):
            current.numbers[key] = values
        elif key in ("kd", "ke", "d", "tr", "ns", "pr", "pm"):
            warnings.append(
                f"A line of {quoted(path.name)} cannot be read, and was skipped: {quoted(f'{key} {rest}')}."
            )
    return definitions


def _map_statement(text: str) -> MapStatement:
    """Options usually come before the name, but some exporters put them after it."""
    options, at, text = {}, 0, text + " "
    name_parts = []
    while at < len(text):
        if option := _OPTION.match(text, at):
            options[(option[1] or option[3]).lower()] = (option[2] or option[4]).lower()
            at = option.end()
        else:
            end = text.index(" ", at) + 1
            name_parts.append(text[at:end])
            at = end
    return MapStatement(re.sub(r"(?<=\.\w{3}) #.*", "", "".join(name_parts)).strip(), options)
