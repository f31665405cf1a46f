"""A recipe's layers, and the rules that place them and its plants."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import parallel_map
from polykiln.core.terrain import MOST_LAYERS, GroundLayer, Rule, Span
from polykiln.pipeline.terrain.ground import Ground
from polykiln.pipeline.terrain.layer_sources import layer_of
from polykiln.pipeline.terrain.stock_layers import stock_layer
from polykiln.pipeline.terrain.tables import LayerTable, RuleKeys, TerrainRecipe
from polykiln.pipeline.values import did_you_mean
from polykiln.synth.terrain.biome import default_layers
from polykiln.synth.terrain.materials import MATERIALS

# Those of the default biome are below this.
_FIRST_PATCH_SEED = 1000


class Layers:
    """A built-in material that a road or a cave names joins them, and shows only there."""

    def __init__(self, recipe: TerrainRecipe, ground: Ground, heights: Span) -> None:
        has_biome = recipe.keep_defaults or not recipe.layers
        self.all: list[GroundLayer] = []
        if has_biome:
            stock = dict(zip(MATERIALS, parallel_map(stock_layer, MATERIALS), strict=True))
            self.all += default_layers(heights, tuple(ground.elevation.masks), stock.__getitem__)
        biome = {layer.name: number for number, layer in enumerate(self.all)}
        for number, table in enumerate(recipe.layers):
            layer = layer_of(table)
            if (kept := biome.pop(layer.name, None)) is None:
                self._add(replace(layer, rule=rule_of(table, Rule(), ground, number) if table.cover != 0 else None))
            else:
                self.all[kept] = replace(layer, rule=_revised(table, self.all[kept].rule, ground, number))

    def number_of(self, name: str) -> int:
        names = [layer.name for layer in self.all]
        if name in names:
            return names.index(name)
        if name not in MATERIALS:
            known = list(dict.fromkeys([*names, *MATERIALS]))
            hint = did_you_mean(name, known) or f" Use {', '.join(known)}."
            raise PolykilnError(f"there is no layer named {name}.{hint}")
        self._add(replace(stock_layer(name), rule=None))
        return len(names)

    def _add(self, layer: GroundLayer) -> None:
        if len(self.all) == MOST_LAYERS:
            raise PolykilnError(
                f"it has more than {MOST_LAYERS} layers, with the default ones and those of roads and caves. Drop some."
            )
        self.all.append(layer)


def rule_of(keys: RuleKeys, base: Rule, ground: Ground, number: int) -> Rule:
    """`base`, but for the keys that are given. `number` gives each new rule patches of its own."""
    changes = given(
        heights=keys.heights,
        height_blend=keys.height_blend,
        slopes_deg=keys.slopes,
        slope_blend_deg=keys.slope_blend,
        mask=keys.mask and list(ground.masks).index(keys.mask),
        inverts_mask=keys.mask and bool(keys.invert_mask),
        cover=keys.cover,
        patch_size=keys.patch_size,
        seed=(base.seed or _FIRST_PATCH_SEED + number) if keys.patch_seed is None else keys.patch_seed,
    )
    return replace(base, **changes)


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _revised(table: LayerTable, rule: Rule | None, ground: Ground, number: int) -> Rule | None:
    conditions: Sequence[object] = table.heights, table.slopes, table.mask, table.cover
    if table.cover == 0 or (rule is None and all(each is None for each in conditions)):
        return None
    return rule_of(table, rule or Rule(), ground, number)
