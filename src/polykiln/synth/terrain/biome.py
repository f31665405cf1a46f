"""The layers and plants of a map that names none: temperate country, with forests, pasture, rock and snow."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from polykiln.core.terrain import GroundLayer, Rule, Span
from polykiln.synth.terrain.materials import built_in_layer

_ALL = 1e9
# As in the Alps and on Fuji, in early summer: where snow begins, and how far beneath that the trees end.
_SNOW_LINE, _TREELESS = 2900.0, 750.0
# A lower map has snow only if it rises by the first, and no map has any within the second of its foot.
_LEAST_SNOWY_RISE, _LEAST_GREEN_RISE = 1100.0, 400.0
_BEACH = 2.5


class _Belts(NamedTuple):
    shore: float  # the top of the beach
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
    tree_line = snow_line - min(max(_TREELESS, 0.15 * rise), 0.3 * (snow_line - low))
    # A map has a coast if it starts near the sea's level, and is not just a low plain.
    shore = _BEACH if -0.3 * rise <= low < _BEACH and rise > 20 * _BEACH else -_ALL
    return _Belts(shore, low + 0.42 * (min(tree_line, high) - low), tree_line, snow_line)


def _flow(mask_names: Sequence[str]) -> int | None:
    """The mask of where water runs, which a generated map has."""
    return mask_names.index("flow") if "flow" in mask_names else None


def _clear_of_streams(rule: Rule, mask_names: Sequence[str]) -> Rule:
    return replace(rule, mask=_flow(mask_names), inverts_mask=_flow(mask_names) is not None)


def _forests(belts: _Belts, mask_names: Sequence[str]) -> tuple[Rule, Rule]:
    """Of broadleaves and of conifers. They share their patches, and leave most level ground open."""
    blend = min(0.2 * belts.alpine, max(0.2 * (belts.conifers - belts.shore), 1.0))
    forest = Rule(slopes_deg=(1.5, 35), slope_blend_deg=5, height_blend=blend, patch_size=1700, seed=1)
    forest = _clear_of_streams(forest, mask_names)
    return (
        replace(forest, heights=(belts.shore + blend, belts.conifers), cover=0.7),
        replace(forest, heights=(belts.conifers, belts.tree_line - 0.1 * belts.alpine), cover=0.86),
    )


def default_layers(
    heights: Span, mask_names: Sequence[str], layer_named: Callable[[str], GroundLayer] = built_in_layer
) -> tuple[GroundLayer, ...]:
    belts = _belts_of(heights)
    broadleaves, conifers = _forests(belts, mask_names)

    def above(share: float, blend: float, rule: Rule) -> Rule:
        """Both are shares of the way from the tree line to the snow."""
        return replace(rule, heights=(belts.tree_line + share * belts.alpine, _ALL), height_blend=blend * belts.alpine)

    rules = {
        "grass": Rule(),
        "meadow": Rule(cover=0.4, patch_size=260, seed=2),
        "dry_grass": Rule(slopes_deg=(3, 90), slope_blend_deg=6, cover=0.16, patch_size=420, seed=3),
        "mud": Rule(slopes_deg=(0, 3), slope_blend_deg=2, cover=0.01, patch_size=30, seed=4),
        "heath": above(-0.15, 0.35, Rule(cover=0.8, patch_size=380, seed=6)),
        "forest_floor": broadleaves,
        "needles": conifers,
        "moss": replace(conifers, cover=0.12, patch_size=9, seed=7),
        "dirt": Rule(slopes_deg=(24, 90), slope_blend_deg=14, cover=0.05, patch_size=30, seed=5),
        "sand": Rule(heights=(-_ALL, belts.shore), height_blend=1, slopes_deg=(0, 20), patch_size=60, seed=8),
        "stream_bed": Rule(slopes_deg=(0, 26), slope_blend_deg=10, mask=_flow(mask_names), cover=0.6, patch_size=22),
        "gravel": above(0.62, 0.3, Rule(patch_size=300, seed=9)),
        "scree": above(0.35, 0.25, Rule(slopes_deg=(22, 90), slope_blend_deg=8, seed=10)),
        "rock": Rule(slopes_deg=(44, 90), slope_blend_deg=4, patch_size=70, seed=11),
        "crag": above(0.3, 0.2, Rule(slopes_deg=(31, 90), slope_blend_deg=9, patch_size=240, seed=12)),
        "cliff": Rule(slopes_deg=(56, 90), slope_blend_deg=6, patch_size=90, seed=13),
        "snow": above(1.05, 0.3, Rule(slopes_deg=(0, 39), slope_blend_deg=9, patch_size=330, seed=15)),
        "ice": above(1.15, 0.1, Rule(slopes_deg=(0, 12), cover=0.12, patch_size=500, seed=14)),
        "asphalt": None,
    }
    if _flow(mask_names) is None:
        del rules["stream_bed"]
    return tuple(
        replace(layer_named("gravel" if name == "stream_bed" else name), name=name, rule=rule)
        for name, rule in rules.items()
    )


def plant_rules(heights: Span, mask_names: Sequence[str]) -> dict[str, Rule]:
    belts = _belts_of(heights)
    broadleaves, conifers = _forests(belts, mask_names)
    green = Rule(heights=(belts.shore + 2, belts.tree_line + 0.05 * belts.alpine), height_blend=1, slopes_deg=(0, 36))
    green = _clear_of_streams(green, mask_names)
    return {
        "conifer": conifers,
        "broadleaf": broadleaves,
        "bush": replace(green, cover=0.25, patch_size=70, seed=16),
        "grass": green,
    }
