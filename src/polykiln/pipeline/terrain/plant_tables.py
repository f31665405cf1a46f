"""A recipe's plantings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import Planting, Rule, Span
from polykiln.pipeline.inputs import ModelFile, blaming
from polykiln.pipeline.model_names import model_name
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.plant.nursery import stock_plants
from polykiln.pipeline.plant.stock import FIGURES, Figure
from polykiln.pipeline.terrain.flora import Planned, default_plantings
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


def planned_plantings(recipe: TerrainRecipe, ground: Ground, heights: Span, warnings: list[str]) -> list[Planned]:
    has_flora = recipe.keep_defaults or not recipe.plants
    plantings = default_plantings(heights, tuple(ground.elevation.masks), recipe.seed) if has_flora else []
    if len(plantings) + len(recipe.plants) > MOST_PLANTINGS:
        raise PolykilnError(f"it has more than {MOST_PLANTINGS} kinds of plant, with the default ones. Drop some.")
    # Tables that are placed alike get one rule, which makes them variants of each other.
    kinds: dict[object, int] = {}
    for number, table in enumerate(recipe.plants, _FIRST_NUMBER):
        kind = kinds.setdefault((table.spacing or -number, rule_of(table, _WALKABLE, ground, 0)), number)
        name = model_name(table.file) if table.file else str(table.species)
        model, figure = _model_in(table.file, warnings) if table.file else (b"", FIGURES[name])
        planting = _planting(table, name, model, figure, rule_of(table, _WALKABLE, ground, kind), recipe.seed + kind)
        plantings.append(Planned(planting, None if table.file else 0))
    return plantings


def grown(planned: Sequence[Planned], observer: Observer) -> tuple[Planting, ...]:
    models = stock_plants(((each.name, variant) for each, variant in planned if variant is not None), observer)
    return tuple(
        each if variant is None else replace(each, model=models[each.name, variant]) for each, variant in planned
    )


def _model_in(path: Path, warnings: list[str]) -> tuple[bytes, Figure]:
    from polykiln.formats.glb_writer import encode_glb
    from polykiln.pipeline.plant.figures import canopy_of, size_of
    from polykiln.pipeline.ptex import in_atlases

    scene = ModelFile(path).read()
    warnings += scene.warnings
    with blaming(path):
        width, height = size_of(scene)
        # Even a GLB is written anew, since it may name files beside it.
        model = encode_glb(in_atlases(scene, keeps_polygons=True), reorder=False).data
        return model, Figure(width, height, canopy_of(model))


def _planting(table: PlantTable, name: str, model: bytes, figure: Figure, rule: Rule, seed: int) -> Planting:
    scale = sum(table.scale or Planting.scales) / 2
    width, height = scale * figure.width, scale * figure.height
    return Planting(
        name,
        model,
        rule,
        spacing=table.spacing or max(width, _CLOSEST),
        distance=table.distance or min(max(_DISTANCE_IN_HEIGHTS * height, _NEAREST), _FARTHEST),
        canopy=figure.canopy if height >= _LEAST_CANOPY_HEIGHT else None,
        seed=seed,
        **given(scales=table.scale, clearance=table.clearance),
    )
