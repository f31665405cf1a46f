"""A terrain's layers and canopies, as the shaders' uniform holds them."""

import math
from collections.abc import Mapping

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Image
from polykiln.core.parallel import parallel_map
from polykiln.core.terrain import GroundLayer, Rule, Terrain
from polykiln.gpu.programs import Part
from polykiln.runtime.pieces import Pools
from polykiln.runtime.terrain.rules import lattice_word, rule_words
from polykiln.runtime.terrain.texture.layer_maps import SIDES, maps_of
from polykiln.runtime.terrain.texture.layouts import LAYER_SHADERS, MACRO_OCTAVES, MOST_CANOPIES, NO_LAYER, PALETTE
from polykiln.synth.terrain.colors import mean_color
from polykiln.synth.terrain.rules import terms_of
from polykiln.synth.terrain.stands import stands_of
from polykiln.synth.wang.lookup import columns_of

_BARE = GroundLayer("bare", Image("bare", pixels=np.full((1, 1, 3), (124, 129, 97), np.uint8)))
_WIDEST_MACRO, _FINEST_MACRO = 2600.0, 1.0
# A layer that begins at this slope is bedrock, which looks alike at any scale, and is laid at several.
_BEDROCK_DEG = 25.0
_SHEER_DEG = 80.0


class Palette:
    """Its rules take their room in the pools. Its `images` are for `Textures`."""

    def __init__(self, terrain: Terrain, pools: Pools) -> None:
        grid, layers = terrain.grid, terrain.layers or (_BARE,)
        self._maps = parallel_map(
            lambda it: maps_of(it.color, it.height, it.normal, it.relief / it.size, _columns(it)), layers
        )
        self.images = {image: (image is maps.color, False) for maps in self._maps for image in maps[:2]}
        has_large = any(maps.side == SIDES[1] for maps in self._maps)
        has_tiles = any(layer.arrangement for layer in layers)
        self.shaders: tuple[Part, ...] = ({"HAS_LARGE_LAYERS": has_large, "HAS_WANG_LAYERS": has_tiles}, *LAYER_SHADERS)
        plantings = stands_of(terrain.plantings)[-MOST_CANOPIES:]
        names = [each.name for each in layers]
        self._row = row = PALETTE.one(
            layer_count=len(layers),
            canopy_count=len(plantings),
            earth_layer=names.index("dirt") if "dirt" in names else NO_LAYER,
            steep_layer=_steep_layer(layers),
        )
        for octave, size in enumerate(np.geomspace(_WIDEST_MACRO, _FINEST_MACRO, MACRO_OCTAVES, dtype=np.float32)):
            row["macros"][0, octave, :2] = lattice_word(float(size), grid), size.view(np.uint32)

        def address_of(rule: Rule | None) -> int:
            return pools.add_table(rule_words(rule, grid)) if rule else 0

        walls, colors, reaches = {cave.layer for cave in terrain.caves}, parallel_map(mean_color, layers), []
        for number, (layer, maps) in enumerate(zip(layers, self._maps, strict=True)):
            size, relief = layer.size / _columns(layer), layer.relief if layer.height else 0.0
            is_bedrock = number in walls or bool(layer.rule and layer.rule.slopes_deg[0] >= _BEDROCK_DEG)
            measures = (
                _bounds(layer.rule),
                colors[number],
                maps.mean_height,
                size,
                relief,
                layer.roughness,
                layer.softness,
            )
            places = lattice_word(size, grid), address_of(layer.rule)
            ways = is_bedrock and not maps.is_regular, maps.is_regular, layer.arrangement
            row["layers"][0, number] = *measures, 0, 0, *places, *ways
            reaches.append(relief * max(maps.mean_height, 1 - maps.mean_height) + layer.softness)
        self.relief_range = max(reaches)
        for number, each in enumerate(plantings):
            places = address_of(each.rule), lattice_word(each.spacing, grid)
            row["canopies"][0, number] = each.canopy, *places, each.spacing, each.distance, each.clearance

    def row(self, numbers: Mapping[Image, int]) -> Array:
        """Given where `Textures` has put the images."""
        own = self._row["layers"][0, : len(self._maps)]
        own["color_image"] = [numbers[maps.color] for maps in self._maps]
        own["shape_image"] = [numbers[maps.shape] for maps in self._maps]
        return self._row


def _columns(layer: GroundLayer) -> int:
    return columns_of(layer.arrangement) if layer.arrangement else 1


def _bounds(rule: Rule | None) -> tuple[float, ...]:
    if rule is None:
        return 0, 0, 0, 0
    terms = terms_of(rule)
    flattest, steepest = terms.flattest_deg - terms.slope_blend_deg, terms.steepest_deg + terms.slope_blend_deg
    slopes = (math.tan(math.radians(min(max(each, -45), 90))) for each in (flattest, steepest))
    return terms.lowest - terms.height_blend, terms.highest + terms.height_blend, *slopes


def _steep_layer(layers: tuple[GroundLayer, ...]) -> int:
    """The one that covers every sheer face, if there is one."""
    for number, layer in reversed(list(enumerate(layers))[1:]):
        if (rule := layer.rule) and rule.slopes_deg[1] > _SHEER_DEG:
            is_everywhere = rule.mask is None and rule.cover >= 1 and rule.heights == Rule().heights
            return number if is_everywhere and rule.slopes_deg[0] < _SHEER_DEG else NO_LAYER
    return 0
