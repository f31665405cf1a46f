"""Finds the models and recipes under a folder."""

import contextlib
import json
import os
import re
import tomllib
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path

from polykiln.formats.reading import READABLE_SUFFIXES
from polykiln.pipeline.model_names import FIELD_SUFFIX
from polykiln.pipeline.recipe import FOLDER_RECIPE, is_recipe

_RECIPE_BYTES = 1 << 20


def real(path: Path) -> Path:
    """`Path.resolve` raises on a loop of links, which is for the reader or the writer to report."""
    return Path(os.path.realpath(path))


def walk(root: Path, outputs: Collection[Path]) -> Iterator[tuple[Path, list[str] | OSError]]:
    """Each folder once, with its files' names or why it cannot be listed. Hidden names and `outputs` are left out."""
    seen = {*map(real, outputs), *real(root).parents}
    pending = deque([root])
    while pending:
        folder = pending.popleft()
        if (place := real(folder)) in seen:
            continue
        seen.add(place)
        try:
            entries = sorted((each for each in os.scandir(folder) if each.name[0] != "."), key=lambda each: each.name)
        except OSError as error:
            yield folder, error
            continue
        names = []
        for entry in entries:
            if not _is_folder(entry):
                names.append(entry.name)
            else:
                # Links come last, so that a folder is known by its own name if it has one in the tree.
                (pending.append if entry.is_symlink() else pending.appendleft)(folder / entry.name)
        yield folder, names


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a loop of links
        return False


def sources_among(folder: Path, names: list[str]) -> list[Path]:
    built = _built_here(folder, names)
    paths = [folder / name for name in names if name != FOLDER_RECIPE and name not in built]
    return [path for path in paths if is_model(path.name) or (is_recipe(path) and _names_a_source(path))]


def is_model(name: str) -> bool:
    return name.lower().endswith((*READABLE_SUFFIXES, FIELD_SUFFIX))


def _built_here(folder: Path, names: list[str]) -> set[str]:
    """What a report beside them lists, at its size, came out of some build and is no source."""
    built = set()
    for report in (folder / name for name in names if name.endswith(".report.json")):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            for name, size in json.loads(_text_of(report, None))["files"].items():
                if is_model(name) and (folder / name).stat().st_size == size:
                    built.add(name)
    return built


def _names_a_source(path: Path) -> bool:
    """Otherwise it is a preset, or another program's file."""
    try:
        text = _text_of(path, _RECIPE_BYTES)
    except OSError:
        return True  # so that the fault is reported
    try:
        return "source" in tomllib.loads(text)
    except (ValueError, RecursionError):
        return bool(re.search(r"^\W*source\b", text, re.MULTILINE))


def files_named_in(recipe: Path) -> list[Path]:
    """What a recipe that cannot be understood seems to use."""
    with contextlib.suppress(OSError):
        names = re.split(r"[\n\"'=]", _text_of(recipe, _RECIPE_BYTES))
        return [recipe.parent / name.strip().replace("\\", "/") for name in names if is_model(name.strip())]
    return []


def _text_of(path: Path, most_bytes: int | None) -> str:
    if not path.is_file():  # opening a pipe would block
        raise FileNotFoundError(path)
    with path.open("rb") as file:
        return file.read(most_bytes).replace(b"\0", b"").decode("utf-8-sig", errors="ignore")
