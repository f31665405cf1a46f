"""The plants of a map that names none, before they are grown."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polykiln.core.terrain import Planting, Span
from polykiln.pipeline.plant.stock import FIGURES
from polykiln.synth.terrain.biome import plant_rules


class Planned(NamedTuple):
    """With a `variant`, the planting has no model yet, and its name is a species to grow from that seed."""

    planting: Planting
    variant: int | None = None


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


def default_plantings(heights: Span, mask_names: Sequence[str], seed: int) -> list[Planned]:
    """`seed` moves them. Their models are the same for every map, and so are grown only once."""
    rules = plant_rules(heights, mask_names)
    woods = rules["broadleaf"].heights[0], rules["conifer"].heights[1]
    rules["fern"] = replace(rules["broadleaf"], heights=woods, cover=0.8 * rules["broadleaf"].cover)
    rules["flowers"] = replace(rules["grass"], cover=0.15, patch_size=25, seed=17)
    planned = []
    for kind in _KINDS:
        # The first variant colours the ground for them all.
        red, green, blue = np.mean([FIGURES[species].canopy for species in kind.species], axis=0).tolist()
        sown = rules[kind.rule], kind.spacing, kind.distance, kind.scales, kind.clearance
        for at, species in enumerate(kind.species):
            canopy = (red, green, blue) if kind.has_canopy and not at else None
            planned.append(Planned(Planting(species, b"", *sown, canopy, seed), kind.species[:at].count(species)))
    return planned
