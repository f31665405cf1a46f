"""The size of any model that is planted, and the colour that it lends the ground from afar."""

from collections.abc import Sequence

import numpy as np

from polykiln.compiler.plant.likeness import Onlookers
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.scene import Scene
from polykiln.formats.placing import placed_meshes
from polykiln.pipeline.flatten import flatten
from polykiln.pipeline.plant.embedded import scene_of

# Azimuths and elevations. A far forest is seen from above, at a slant.
_CANOPY_VIEWS = (20.0, 20.0), (200.0, 50.0)
# Crowns shade each other and have little sheen, so a ground of their own colour would look paler.
CANOPY_LIGHT = 0.65


def size_of(scene: Scene) -> tuple[float, float]:
    """Its width and its height."""
    positions = np.concatenate([mesh.positions for mesh in placed_meshes(scene)])
    positions = positions[np.isfinite(positions).all(axis=1)]
    if not len(positions) or not (sides := np.ptp(positions, axis=0)).any():
        raise PolykilnError("it has no size, so it cannot be planted. Export it again.")
    return float(max(sides[0], sides[2])), float(sides[1])


def canopy_of(model: bytes) -> tuple[float, float, float]:
    """The linear colour of a ground that looks, from afar, like a stand of this GLB."""
    flat = flatten(scene_of(model))
    return canopy_color(flat.mesh, flat.materials)


def canopy_color(mesh: Mesh, materials: Sequence[Material]) -> tuple[float, float, float]:
    seen = Onlookers(mesh.positions, _CANOPY_VIEWS).see(mesh, materials)
    red, green, blue = (CANOPY_LIGHT * seen.color).tolist()
    return red, green, blue
