"""An ocean's recipe: any scene, with a few more keys at its top for a bake."""

from dataclasses import dataclass
from pathlib import Path

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.keys import key
from polykiln.pipeline.synth.job import read_recipe
from polykiln.pipeline.viewing.description import Description
from polykiln.synth.ocean.settings import Ocean


@dataclass(frozen=True, kw_only=True)
class OceanRecipe(Description):
    resolution: int = key(values.whole_number(16, 2048), 256)
    frames: int = key(values.whole_number(8, 1024), 64)
    tile: float | None = key(values.number(0.1, 1e5), None)
    duration: float | None = key(values.number(0.1, 3600), None)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.resolution & (self.resolution - 1):
            raise ValueError(f"resolution must be a power of two, such as 256, not {self.resolution}.")


def read_ocean(path: Path) -> tuple[OceanRecipe, Ocean]:
    recipe = read_recipe(path, OceanRecipe)
    if not recipe.ocean:
        raise PolykilnError(f"{path}: it has no ocean. Add a line [ocean], after any keys at the top.")
    return recipe, recipe.ocean.settings()
