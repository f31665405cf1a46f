"""Recipes, folder recipes and presets: options in TOML, with tables for targets and for overrides."""

import functools
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.fingerprints import stamps_of
from polykiln.pipeline.model_names import MISNAMED_FIELD, is_field
from polykiln.pipeline.options import DECLARATIONS
from polykiln.pipeline.options.declaration import recipe_key
from polykiln.pipeline.options.parsing import parse_options, parse_path
from polykiln.pipeline.toml_files import read_toml, take_version

RECIPE_VERSION = 1
FOLDER_RECIPE = "polykiln.toml"
# A target's name becomes a folder's.
TARGET_NAME = r"[^\W_][\w-]{0,63}"
# A recipe is a page of text. Anything far longer is some other file.
_MAX_MIB = 1


@dataclass(frozen=True)
class Recipe:
    """A whole file, or one of its tables."""

    sources: tuple[Path, ...] = ()
    output: Path | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    targets: Mapping[str, "Recipe"] = field(default_factory=dict)
    overrides: Mapping[str, "Recipe"] = field(default_factory=dict)
    skip: bool | None = None


def is_recipe(path: Path) -> bool:
    return path.suffix.lower() == ".toml" and not is_field(path)


def read_recipe(path: Path) -> Recipe:
    recipe = _read(path, "source", "output", "targets")
    if not recipe.sources:
        hint = "Build its folder." if path.name == FOLDER_RECIPE else 'Add a line such as source = "statue.ply".'
        raise PolykilnError(f"{path}: the recipe names no model. {hint}")
    return recipe


def read_folder_recipe(path: Path) -> Recipe:
    return _read(path, "output", "targets", "overrides", "skip")


def read_preset(path: Path) -> Mapping[str, Any]:
    return _read(path).options


def _read(path: Path, *own_keys: str) -> Recipe:
    return _read_as_saved(path, path.absolute(), stamps_of([path])[path], own_keys)


# A library asks for the same few files once for each of its assets.
@functools.lru_cache(maxsize=256)
def _read_as_saved(path: Path, place: Path, stamp: object, own_keys: tuple[str, ...]) -> Recipe:
    try:
        table = read_toml(path, "recipe", _MAX_MIB)
        take_version(table, "recipe", RECIPE_VERSION)
        if "edits" in table:
            raise PolykilnError(MISNAMED_FIELD)
        return _interpret(table, path.parent, own_keys)
    except PolykilnError as error:
        raise PolykilnError(f"{path}: {error}") from None


_BELONGS = {
    "source": "at the top of one model's recipe",
    "output": "at the top of a recipe, or in a target",
    "targets": "in a recipe or in an override",
    "overrides": f"at the top of a folder's {FOLDER_RECIPE}",
    "skip": f"in a folder's {FOLDER_RECIPE}",
}


def _interpret(table: dict[str, Any], folder: Path, own_keys: tuple[str, ...]) -> Recipe:
    given = _by_name(table, own_keys)
    named = given.pop("source", [])
    sources = _paths_in(folder, "source", named) if "source" in table else []
    output = _path_in(folder, "output", given.pop("output")) if "output" in given else None
    targets = _tables(given.pop("targets", {}), "targets", folder, ("output",))
    _check_target_names(list(targets))
    overrides = _tables(given.pop("overrides", {}), "overrides", folder, ("targets", "skip"))
    if not isinstance(skip := given.pop("skip", None), bool | None):
        raise PolykilnError(f"skip must be true or false, not {skip!r}.")
    return Recipe(tuple(sources), output, _options_in(folder, given), targets, overrides, skip)


def _by_name(table: dict[str, Any], own_keys: tuple[str, ...]) -> dict[str, Any]:
    known = [*own_keys, *map(recipe_key, DECLARATIONS)]
    given: dict[str, Any] = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name in _BELONGS and name not in own_keys:
            raise PolykilnError(f"{key} belongs {_BELONGS[name]}.")
        if isinstance(value, dict) and name not in ("targets", "overrides"):
            raise PolykilnError(f"there is no table [{key}]. Keep its keys at the top level, or in [targets.NAME].")
        if name not in known:
            raise PolykilnError(f"there is no key {key}.{values.did_you_mean(name, known)}")
        if name in given:
            raise PolykilnError(f"{name} is set twice.")
        given[name] = value
    return given


def _tables(tables: object, key: str, folder: Path, own_keys: tuple[str, ...]) -> dict[str, Recipe]:
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        example = "[targets.web]" if key == "targets" else '[overrides."props/*"]'
        raise PolykilnError(f"{key} holds tables, such as {example}.")
    interpreted = {}
    for name, table in tables.items():
        try:
            interpreted[name] = _interpret(table, folder, own_keys)
        except PolykilnError as error:
            raise PolykilnError(f"in [{key}.{name}], {error}") from None
    return interpreted


def _check_target_names(names: list[str]) -> None:
    for index, name in enumerate(names):
        if not re.fullmatch(TARGET_NAME, name):
            raise PolykilnError(f"the target {name!r} would name a folder. Use letters, digits, - and _.")
        if name.casefold() in map(str.casefold, names[:index]):
            raise PolykilnError(f"two targets differ only in the case of {name}, and would share a folder.")


def _options_in(folder: Path, given: dict[str, Any]) -> dict[str, Any]:
    """With their paths made relative to the recipe."""
    wrinkles = "wrinkles" in given and _path_in(Path(), "wrinkles", given["wrinkles"])
    for name, declared in DECLARATIONS.items():
        if name in given and declared.kind in (values.PATH, values.PATHS):
            given[name] = (_path_in if declared.kind is values.PATH else _paths_in)(folder, name, given[name])
    # Recipes for release 0.1 name this one file from the working folder.
    if wrinkles and not os.path.exists(given["wrinkles"]) and os.path.exists(wrinkles):  # noqa: PTH110 (never raises)
        given["wrinkles"] = wrinkles
    names = {recipe_key(name): name for name in DECLARATIONS}
    options = parse_options({names[key]: value for key, value in given.items()}, recipe_key)
    if "preset" in options:
        named = options["preset"]
        options["preset"] = tuple(str(_path_in(folder, "preset", n)) if is_recipe(Path(n)) else n for n in named)
    return options


def _paths_in(folder: Path, name: str, value: object) -> list[Path]:
    return [_path_in(folder, name, each) for each in (value if isinstance(value, list) and value else [value])]


def _path_in(folder: Path, name: str, value: object) -> Path:
    # A recipe written on Windows must work in the same repository elsewhere.
    return folder / parse_path(name, value.replace("\\", "/") if isinstance(value, str) else value)
