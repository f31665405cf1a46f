"""The layers and plants of a map that names none: temperate country, with forests, pasture, rock and snow."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from polykiln.core.terrain import GroundLayer, Rule, Span
from polykiln.synth.terrain.materials import built_in_layer

_ALL = 1e9
# As in the Alps and on Fuji, in early summer.
_SNOW_LINE, _TREELESS = 2900.0, 750.0
# A map has snow only if it rises this far, and none so near its foot.
_LEAST_SNOWY_RISE, _LEAST_GREEN_RISE = 1100.0, 400.0


class _Belts(NamedTuple):
    shore: float
    conifers: float  # where they take over
    tree_line: float
    snow_line: float

    @property
    def alpine(self) -> float:
        return self.snow_line - self.tree_line


def _belts_of(heights: Span) -> _Belts:
    """At their true altitudes, unless that would leave the map all white, or a high mountain all green."""
    low, high = heights
    rise = high - low
    snow_line = min(_SNOW_LINE, low + max(0.84 * rise, _LEAST_SNOWY_RISE))
    snow_line = max(snow_line, low + max(0.6 * rise, _LEAST_GREEN_RISE))
    tree_line = snow_line - min(max(_TREELESS, 0.15 * rise), 0.32 * (snow_line - low))
    shore = min(2.5, low + 0.01 * rise) if low < 2.5 < high else -_ALL
    return _Belts(shore, low + 0.42 * (min(tree_line, high) - low), tree_line, snow_line)


def _forests(heights: Span) -> tuple[Rule, Rule]:
    """Of broadleaves and of conifers. They share their patches, and leave most level ground open."""
    belts = _belts_of(heights)
    forest = Rule(slopes_deg=(1.5, 35), slope_blend_deg=5, height_blend=0.2 * belts.alpine, patch_size=1700, seed=1)
    lowest = belts.shore + forest.height_blend if belts.shore > -_ALL else -_ALL
    return (
        replace(forest, heights=(min(lowest, belts.shore + 4), belts.conifers), cover=0.7),
        replace(forest, heights=(belts.conifers, belts.tree_line - 0.1 * belts.alpine), cover=0.86),
    )


def default_layers(
    heights: Span, mask_names: Sequence[str], layer_named: Callable[[str], GroundLayer] = built_in_layer
) -> tuple[GroundLayer, ...]:
    belts = _belts_of(heights)
    alpine, tree_line, snow_line = belts.alpine, belts.tree_line, belts.snow_line
    broadleaves, conifers = _forests(heights)

    def above(height: float, blend: float = 0.2, **terms: object) -> Rule:
        return replace(Rule(heights=(height, _ALL), height_blend=blend * alpine), **terms)  # type: ignore[arg-type]

    rules = {
        "grass": Rule(),
        "meadow": Rule(cover=0.4, patch_size=260, seed=2),
        "dry_grass": Rule(slopes_deg=(3, 90), slope_blend_deg=6, cover=0.22, patch_size=420, seed=3),
        "mud": Rule(slopes_deg=(0, 3), slope_blend_deg=2, cover=0.015, patch_size=40, seed=4),
        "dirt": Rule(slopes_deg=(14, 90), slope_blend_deg=12, cover=0.05, patch_size=45, seed=5),
        "heath": above(tree_line - 0.15 * alpine, 0.35, cover=0.8, patch_size=380, seed=6),
        "forest_floor": broadleaves,
        "needles": conifers,
        "moss": replace(conifers, cover=0.1, patch_size=9, seed=7),
        "sand": Rule(heights=(-_ALL, belts.shore), height_blend=1, slopes_deg=(0, 20), patch_size=60, seed=8),
        "gravel": above(tree_line + 0.62 * alpine, 0.3, patch_size=300, seed=9),
        "scree": above(tree_line + 0.35 * alpine, 0.25, slopes_deg=(22, 90), slope_blend_deg=8, seed=10),
        "rock": Rule(slopes_deg=(44, 90), slope_blend_deg=4, patch_size=70, seed=11),
        "crag": above(tree_line + 0.3 * alpine, slopes_deg=(31, 90), slope_blend_deg=9, patch_size=240, seed=12),
        "cliff": Rule(slopes_deg=(54, 90), slope_blend_deg=6, patch_size=90, seed=13),
        "ice": above(snow_line, slopes_deg=(0, 14), cover=0.35, patch_size=900, seed=14),
        "snow": above(snow_line + 0.05 * alpine, 0.3, slopes_deg=(0, 38), slope_blend_deg=9, patch_size=330, seed=15),
        "asphalt": None,
        "cobbles": None,
    }
    return tuple(replace(layer_named(name), rule=rule) for name, rule in rules.items())


def plant_rules(heights: Span, mask_names: Sequence[str]) -> dict[str, Rule]:
    belts = _belts_of(heights)
    broadleaves, conifers = _forests(heights)
    green = Rule(heights=(belts.shore + 1, belts.tree_line + 0.1 * belts.alpine), height_blend=1, slopes_deg=(0, 34))
    return {
        "conifer": conifers,
        "broadleaf": broadleaves,
        "bush": replace(green, cover=0.25, patch_size=70, seed=16),
        "grass": green,
    }
