"""A terrain's plantings, as the renderer takes them."""

from polykiln.core.clusters import ClusteredModel
from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import parallel_map
from polykiln.core.terrain import Planting, Rule
from polykiln.pipeline.plant.embedded import scene_of
from polykiln.pipeline.stream.models import clustered_levels
from polykiln.pipeline.viewing.models import prepared
from polykiln.runtime.assets import coverages_of
from polykiln.runtime.instancing.arrangements import Sown
from polykiln.runtime.world import Instances, Land


def planted(land: Land) -> tuple[Instances, ...]:
    """Plantings of one spacing share a bed. Those that have one rule too are variants, and share its plants."""
    beds: dict[float, dict[Rule, list[Planting]]] = {}
    for planting in land.terrain.plantings:
        beds.setdefault(planting.spacing, {}).setdefault(planting.rule, []).append(planting)
    distinct = {planting.model: planting for planting in reversed(land.terrain.plantings)}
    models = dict(zip(distinct, parallel_map(_levels_of, distinct.values()), strict=True))
    instances = []
    for kinds in beds.values():
        bed = tuple(planting for variants in kinds.values() for planting in variants)
        for number, planting in enumerate(bed):
            levels, coverages = models[planting.model]
            instances.append(Instances(levels, Sown(land.terrain.grid, bed, number), coverages))
    return tuple(instances)


def _levels_of(planting: Planting) -> tuple[tuple[ClusteredModel, ...], tuple[float, ...]]:
    try:
        scene = prepared(scene_of(planting.model))
        levels = clustered_levels(scene, is_plant=True)
    except PolykilnError as error:
        raise PolykilnError(f"the model of the planting {planting.name}: {error}") from None
    return levels, coverages_of(scene, len(levels))
