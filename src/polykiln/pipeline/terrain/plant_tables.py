"""A recipe's plantings."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.scene import Scene
from polykiln.core.terrain import Planting, Rule, Span
from polykiln.formats.glb_writer import encode_glb
from polykiln.formats.placing import placed_meshes
from polykiln.pipeline.inputs import ModelFile, blaming
from polykiln.pipeline.model_names import model_name
from polykiln.pipeline.plant.embedded import scene_of
from polykiln.pipeline.plant.stock import stock_plant
from polykiln.pipeline.ptex import in_atlases
from polykiln.pipeline.terrain.flora import canopy_of, default_plantings
from polykiln.pipeline.terrain.ground import Ground
from polykiln.pipeline.terrain.layers import given, rule_of
from polykiln.pipeline.terrain.tables import MOST_PLANTINGS, PlantTable, TerrainRecipe

# Nothing stands on a cliff unless it is told to.
_WALKABLE = Rule(slopes_deg=(0, 35))
# A plant is drawn until it is about as small as ten pixels at 1080p.
_DISTANCE_IN_HEIGHTS, _NEAREST, _FARTHEST = 100.0, 20.0, 3000.0
_CLOSEST = 0.1
# Lower plants do not hide the ground from afar.
_LEAST_CANOPY_HEIGHT = 3.0
_FIRST_NUMBER = 100  # after those of the layers


def plantings_of(recipe: TerrainRecipe, ground: Ground, heights: Span, warnings: list[str]) -> tuple[Planting, ...]:
    has_flora = recipe.keep_defaults or not recipe.plants
    plantings = list(default_plantings(heights, tuple(ground.elevation.masks), recipe.seed)) if has_flora else []
    if len(plantings) + len(recipe.plants) > MOST_PLANTINGS:
        raise PolykilnError(f"it has more than {MOST_PLANTINGS} kinds of plant, with the default ones. Drop some.")
    # Tables that are placed alike get one rule, which makes them variants of each other.
    kinds: dict[object, int] = {}
    for number, table in enumerate(recipe.plants, _FIRST_NUMBER):
        kind = kinds.setdefault((table.spacing or -number, rule_of(table, _WALKABLE, ground, 0)), number)
        name, model, scene = _model_of(table)
        warnings += scene.warnings
        with blaming(table.file or name):
            rule = rule_of(table, _WALKABLE, ground, kind)
            plantings.append(_planting(table, name, model, _size_of(scene), rule, recipe.seed + kind))
    return tuple(plantings)


def _model_of(table: PlantTable) -> tuple[str, bytes, Scene]:
    if not table.file:
        model = stock_plant(str(table.species), 0)
        return str(table.species), model, scene_of(model)
    scene = ModelFile(table.file).read()
    # Even a GLB is written anew, since it may name files beside it.
    with blaming(table.file):
        return model_name(table.file), encode_glb(in_atlases(scene, keeps_polygons=True), reorder=False).data, scene


def _size_of(scene: Scene) -> Array:
    """Its width and its height."""
    positions = np.concatenate([mesh.positions for mesh in placed_meshes(scene)])
    positions = positions[np.isfinite(positions).all(axis=1)]
    if not len(positions) or not (sides := np.ptp(positions, axis=0)).any():
        raise PolykilnError("it has no size, so it cannot be planted. Export it again.")
    return np.array([max(sides[0], sides[2]), sides[1]])


def _planting(table: PlantTable, name: str, model: bytes, size: Array, rule: Rule, seed: int) -> Planting:
    width, height = (size * np.mean(table.scale or Planting.scales)).tolist()
    return Planting(
        name,
        model,
        rule,
        spacing=table.spacing or max(width, _CLOSEST),
        distance=table.distance or min(max(_DISTANCE_IN_HEIGHTS * height, _NEAREST), _FARTHEST),
        canopy=canopy_of(model) if height >= _LEAST_CANOPY_HEIGHT else None,
        seed=seed,
        **given(scales=table.scale, clearance=table.clearance),
    )
