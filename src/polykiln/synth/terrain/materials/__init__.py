"""The built-in ground materials. Importing their names costs nothing."""

import functools
from typing import TYPE_CHECKING

from polykiln.core.errors import PolykilnError

if TYPE_CHECKING:
    from polykiln.core.terrain import GroundLayer

MATERIALS = (
    *("grass", "meadow", "dry_grass", "heath", "forest_floor", "needles", "moss"),
    *("dirt", "mud", "sand", "gravel", "scree", "rock", "crag", "cliff", "ice", "snow", "asphalt", "cobbles"),
)


@functools.cache
def built_in_layer(name: str) -> "GroundLayer":
    """Its rule holds everywhere."""
    if name not in MATERIALS:
        raise PolykilnError(f"there is no built-in material named {name!r}. Choose from: {', '.join(MATERIALS)}.")
    from polykiln.synth.terrain.materials import growth, soils, stones

    layer: GroundLayer = (vars(growth) | vars(soils) | vars(stones))[name]()
    return layer
