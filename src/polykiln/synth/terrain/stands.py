"""What plants make of the ground from afar. runtime/terrain/texture/shaders/canopy.wgsl draws the same."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.terrain import Planting, Rule

# A plant is drawn until its distance is about so many times its width.
_DISTANCE_IN_WIDTHS = 200.0
_FULLEST_COVER = 0.97


def stands_of(plantings: Sequence[Planting]) -> list[Planting]:
    """One canopy for all that grow together. The tallest are seen from furthest, and come last, to lie on top."""
    stands: dict[tuple[Rule, float], list[Planting]] = {}
    for each in sorted(plantings, key=lambda each: each.distance):
        if each.canopy:
            stands.setdefault((each.rule, each.spacing), []).append(each)
    colors = (np.array([each.canopy for each in stand]).mean(axis=0) for stand in stands.values())
    return [replace(stand[0], canopy=tuple(color)) for stand, color in zip(stands.values(), colors, strict=True)]


def hidden_share(stand: Planting, share: Array) -> Array:
    """Of the ground, where its rule holds by `share`."""
    filled = min(stand.distance / _DISTANCE_IN_WIDTHS / stand.spacing, 1.0) ** 2
    return np.asarray(share * (2 - share) * np.float32(_FULLEST_COVER * filled))
