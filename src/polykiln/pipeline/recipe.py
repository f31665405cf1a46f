"""Recipes: a source, an output folder and options, in TOML."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.option_parsing import parse_options, parse_path
from polykiln.pipeline.options import DECLARATIONS

RECIPE_VERSION = 1
# A recipe is a page of text. Anything far longer is some other file.
_MAX_BYTES = 1 << 20
_OWN_KEYS: dict[str, dict[str, Any]] = {
    "version": {"const": RECIPE_VERSION, "description": "The recipe format. Default: 1."},
    "source": {
        "anyOf": [values.PATH.schema, {"type": "array", "items": values.PATH.schema, "minItems": 1}],
        "description": "The model to build, or a list of files to combine, relative to the recipe.",
    },
    "output": values.PATH.schema | {"description": "The output folder, relative to the recipe."},
}


@dataclass(frozen=True)
class Recipe:
    sources: tuple[Path, ...]
    output: Path | None
    options: dict[str, Any]


def is_recipe(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def read_recipe(path: Path) -> Recipe:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise PolykilnError("it is too large to be a recipe.")
        return _interpret(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
    except OSError as error:
        raise PolykilnError(f"{path}: cannot read the recipe: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise PolykilnError(f"{path}: a recipe must be UTF-8 text. Save it again in that encoding.") from None
    except (ValueError, RecursionError) as error:
        hint = " Put a path with backslashes in single quotes." if "'\\'" in str(error) or "hex" in str(error) else ""
        raise PolykilnError(f"{path}: this is not valid TOML: {error}.{hint}") from None
    except PolykilnError as error:
        raise PolykilnError(f"{path}: {error}") from None


def _interpret(table: dict[str, Any], folder: Path) -> Recipe:
    version = table.pop("version", RECIPE_VERSION)
    if str(version) != str(RECIPE_VERSION):
        raise PolykilnError(f"this polykiln reads recipes of version {RECIPE_VERSION}, not {version!r}.")
    known = [*_OWN_KEYS, *DECLARATIONS]
    given: dict[str, Any] = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if isinstance(value, dict):
            raise PolykilnError(f"a recipe has no tables. Remove [{key}] and keep its keys at the top level.")
        if name not in known:
            raise PolykilnError(f"there is no key {key}.{values.did_you_mean(name, known)}")
        if name in given:
            raise PolykilnError(f"{name} is set twice.")
        given[name] = value
    if "source" not in given:
        raise PolykilnError('the recipe names no model. Add a line such as source = "statue.ply".')
    named = given.pop("source")
    sources = [_path_in(folder, "source", each) for each in (named if isinstance(named, list) and named else [named])]
    paths = {name: _path_in(folder, name, given.pop(name)) for name in ("output", "cache_dir") if name in given}
    if "rig" in given:
        given["rig"] = _path_in(folder, "rig", given["rig"])
    if isinstance(clips := given.get("clips"), str | list):
        given["clips"] = [_path_in(folder, "clips", each) for each in ([clips] if isinstance(clips, str) else clips)]
    options = parse_options(given | {"cache_dir": paths.get("cache_dir")})
    return Recipe(tuple(sources), paths.get("output"), options)


def _path_in(folder: Path, name: str, value: object) -> Path:
    # A recipe written on Windows must work in the same repository elsewhere.
    return folder / parse_path(name, value.replace("\\", "/") if isinstance(value, str) else value)


def recipe_schema() -> dict[str, Any]:
    properties = dict(_OWN_KEYS)
    for name, declared in DECLARATIONS.items():
        properties[name] = declared.kind.schema | {"description": declared.help}
        if "_" in name:
            properties[name.replace("_", "-")] = {"$ref": f"#/properties/{name}"}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "polykiln recipe",
        "type": "object",
        "required": ["source"],
        "additionalProperties": False,
        "properties": properties,
    }
