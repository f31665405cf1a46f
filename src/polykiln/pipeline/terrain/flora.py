"""The plants of a map that names none, and the colour that plants lend the ground from afar."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polykiln.compiler.plant.likeness import Onlookers
from polykiln.core.terrain import Planting, Span
from polykiln.pipeline.flatten import flatten
from polykiln.pipeline.plant.embedded import scene_of
from polykiln.pipeline.plant.stock import stock_plant
from polykiln.synth.terrain.biome import plant_rules

# Azimuths and elevations. A far forest is seen from above, at a slant.
_CANOPY_VIEWS = (20.0, 20.0), (200.0, 50.0)
# Crowns shade each other and have little sheen, so a ground of their own colour would look paler.
CANOPY_LIGHT = 0.65


class _Kind(NamedTuple):
    rule: str
    species: tuple[str, ...]  # a variant of each
    spacing: float  # kinds with the same one never stand in one another
    distance: float
    scales: Span
    clearance: float
    has_canopy: bool = False


_KINDS = (
    _Kind("conifer", ("conifer", "conifer", "pine"), 8.0, 2800.0, (0.65, 1.25), 4.0, has_canopy=True),
    _Kind("broadleaf", ("broadleaf", "broadleaf", "birch"), 8.0, 2800.0, (0.7, 1.2), 6.0, has_canopy=True),
    _Kind("bush", ("bush",), 6.0, 500.0, (0.5, 1.3), 2.0),
    _Kind("fern", ("fern",), 1.4, 70.0, (0.6, 1.3), 1.5),
    _Kind("flowers", ("flowers",), 0.8, 45.0, (0.8, 1.3), 0.8),
    _Kind("grass", ("grass", "grass"), 0.18, 64.0, (0.5, 1.15), 0.6),
)


def default_plantings(heights: Span, mask_names: Sequence[str], seed: int) -> tuple[Planting, ...]:
    """`seed` moves them. Their models are the same for every map, and so are grown only once."""
    rules = plant_rules(heights, mask_names)
    woods = rules["broadleaf"].heights[0], rules["conifer"].heights[1]
    rules["fern"] = replace(rules["broadleaf"], heights=woods, cover=0.8 * rules["broadleaf"].cover)
    rules["flowers"] = replace(rules["grass"], cover=0.15, patch_size=25, seed=17)
    plantings = []
    for kind in _KINDS:
        models = [stock_plant(species, kind.species[:at].count(species)) for at, species in enumerate(kind.species)]
        # The first variant colours the ground for them all.
        canopy = tuple(np.mean(list(map(canopy_of, models)), axis=0).tolist()) if kind.has_canopy else None
        sown = rules[kind.rule], kind.spacing, kind.distance, kind.scales, kind.clearance
        for at, (species, model) in enumerate(zip(kind.species, models, strict=True)):
            plantings.append(Planting(species, model, *sown, None if at else canopy, seed))
    return tuple(plantings)


def canopy_of(model: bytes) -> tuple[float, float, float]:
    """The linear colour of a ground that looks, from afar, like a stand of this GLB."""
    flat = flatten(scene_of(model))
    seen = Onlookers(flat.mesh.positions, _CANOPY_VIEWS).see(flat.mesh, flat.materials)
    red, green, blue = (CANOPY_LIGHT * seen.color).tolist()
    return red, green, blue
