"""The built-in ground materials. Importing their names costs nothing."""

import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from polykiln.core.terrain import GroundLayer

MATERIALS = (
    *("grass", "meadow", "dry_grass", "heath", "forest_floor", "needles", "moss"),
    *("dirt", "mud", "sand", "gravel", "scree", "rock", "crag", "cliff", "ice", "snow", "asphalt", "cobbles"),
)


@functools.cache
def built_in_layer(name: str) -> "GroundLayer":
    """Its rule holds everywhere."""
    from polykiln.synth.terrain.materials.catalogue import layer_named

    return layer_named(name)
