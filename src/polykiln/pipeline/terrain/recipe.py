"""From the command's file and flags to one recipe."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.options.declaration import flag_of
from polykiln.pipeline.tables import parse_tables
from polykiln.pipeline.terrain.options import GENERATING, READING, RECIPE_SUFFIX
from polykiln.pipeline.terrain.tables import RoadTable, TerrainRecipe
from polykiln.pipeline.toml_files import read_toml, take_version

RECIPE_VERSION = 1


def recipe_of(file: Path | None, flags: Mapping[str, Any]) -> TerrainRecipe:
    """A flag displaces the recipe's value, but for `roads`, which adds to its roads."""
    recipe = _read(file) if file and file.suffix.lower() == ".toml" else TerrainRecipe(source=file)
    added = (RoadTable(file=flags["roads"]),) if "roads" in flags else ()
    recipe = replace(recipe, **{**flags, "roads": recipe.roads + added})
    with blaming(file or "polykiln terrain"):
        _refuse_conflicts(recipe, flags if file and recipe.source != file else None)
    return recipe


def files_of(table: object) -> Iterator[Path]:
    """Those that a recipe, or one of its tables, reads."""
    if isinstance(table, Path):
        yield table
    elif isinstance(table, tuple):
        for each in table:
            yield from files_of(each)
    elif is_dataclass(table):
        yield from files_of(tuple(getattr(table, each.name) for each in fields(table) if each.name != "output"))


def _read(path: Path) -> TerrainRecipe:
    with blaming(path):
        if not path.name.lower().endswith(RECIPE_SUFFIX):
            raise PolykilnError(f"the name of a terrain's recipe ends in {RECIPE_SUFFIX}. Rename it, if it is one.")
        given = read_toml(path, "recipe")
        take_version(given, "terrain recipe", RECIPE_VERSION)
        if isinstance(given.get("roads"), str):
            given["roads"] = [{"file": given["roads"]}]
        return parse_tables(TerrainRecipe, given, path.parent)


def _refuse_conflicts(recipe: TerrainRecipe, flags: Mapping[str, Any] | None) -> None:
    """`flags` is None where there is no recipe's file, so that everything is a flag."""

    def spell(name: str) -> str:
        return flag_of(name) if flags is None or name in flags else name

    if recipe.source and recipe.generate:
        raise PolykilnError(f"{spell('generate')} makes a map in place of an elevation file. Drop one of them.")
    if not (recipe.source or recipe.generate):
        raise PolykilnError(
            "name an elevation file or a recipe, or give --generate 2049."
            if flags is None
            else 'the recipe names no map. Add a line such as source = "valley.tif", or generate = 2049.'
        )
    for name in GENERATING if recipe.source else READING:
        if getattr(recipe, name) is not None:
            use = "a generated map" if recipe.source else "an elevation file"
            raise PolykilnError(f"{spell(name)} is for {use}. Drop it.")
    if recipe.bake and "world" not in recipe.outputs and (flags is None or "bake" in flags or "outputs" not in flags):
        raise PolykilnError(f"{spell('bake')} is for the world, which {spell('outputs')} leaves out. Drop one of them.")
