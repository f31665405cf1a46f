"""An ocean's recipe: a scene's `[ocean]`, and what a bake adds to it."""

# `key` and `table` make fields, not defaults.
# ruff: noqa: RUF009

from dataclasses import dataclass, fields
from pathlib import Path

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.keys import key, table
from polykiln.pipeline.synth.job import read_recipe
from polykiln.pipeline.synth.ocean.table import OceanTable
from polykiln.pipeline.toml_files import read_toml
from polykiln.pipeline.viewing.description import Description
from polykiln.pipeline.viewing.scene_file import read_scene_file
from polykiln.pipeline.viewing.terrain_tables import TerrainTable


@dataclass(frozen=True, kw_only=True)
class BakeTable:
    size: int = key(values.whole_number(16, 2048), 256)
    frames: int = key(values.whole_number(8, 1024), 64)
    tile: float | None = key(values.number(0.1, 1e5), None)
    duration: float | None = key(values.number(0.1, 3600), None)

    def __post_init__(self) -> None:
        if self.size & (self.size - 1):
            raise ValueError(f"size must be a power of two, such as 256, not {self.size}.")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    ocean: OceanTable = table(OceanTable, OceanTable())
    bake: BakeTable = table(BakeTable, BakeTable())


def read_ocean(path: Path) -> tuple[Recipe, TerrainTable | None]:
    """A file is a scene if it has what only a scene may have, and no `[bake]`."""
    with blaming(path):
        given = read_toml(path, "recipe").keys()
    if "bake" in given or not given & {each.name for each in fields(Description)} - {"ocean"}:
        return read_recipe(path, Recipe), None
    scene = read_scene_file(path)
    if not scene.ocean:
        raise PolykilnError(f"{path}: the scene has no ocean. Add a line [ocean].")
    return Recipe(ocean=scene.ocean), scene.terrain
