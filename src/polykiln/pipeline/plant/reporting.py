"""A plant's part of its report: each level's cost, and how like the first it looks."""

from typing import Any

import numpy as np

from polykiln.compiler.plant.likeness import JUDGED_VIEWS, Onlookers, Sighting
from polykiln.pipeline.plant.asset import CompiledPlant
from polykiln.pipeline.report import describe_view


def describe_plant(plant: CompiledPlant) -> dict[str, Any]:
    meshes, materials = plant.levels.meshes, plant.levels.materials
    onlookers = Onlookers(meshes[0].positions, JUDGED_VIEWS)
    sightings = [onlookers.see(mesh, materials) for mesh in meshes]

    def likeness(seen: Sighting) -> dict[str, Any]:
        return {name: np.round(value, 4).tolist() for name, value in seen.likeness_to(sightings[0])._asdict().items()}

    levels = [
        {
            "kind": kind,
            "triangles": size.triangles,
            "vertices": size.vertices,
            "bytes": size.bytes,
            "texels": size.texels,
            "screen_coverage": screen_coverage,
            "overdraw": round(onlookers.overdraw(mesh, materials, seen), 2),
            **likeness(seen),
        }
        for kind, size, screen_coverage, mesh, seen in zip(
            plant.levels.kinds, plant.sizes, plant.screen_coverages, meshes, sightings, strict=True
        )
    ]
    if impostor := plant.impostor:
        levels[-1]["octahedral"] = likeness(onlookers.see_octahedral(impostor))
    positions = meshes[0].positions
    return {
        "size": [float(np.ptp(positions[:, 0])), float(positions[:, 1].max()), float(np.ptp(positions[:, 2]))],
        "mean_color": sightings[0].color.round(4).tolist(),
        "view": describe_view(),
        "levels": levels,
    }
