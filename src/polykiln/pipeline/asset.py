"""One asset: its files and its report."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from polykiln.core.warning_kinds import of_kind
from polykiln.pipeline import losses
from polykiln.pipeline.assemble import Placement
from polykiln.pipeline.build import Asset
from polykiln.pipeline.collision import describe_collision
from polykiln.pipeline.delivery import Delivered, deliver
from polykiln.pipeline.displacement.wearing import describe_displacement, displacement_warnings
from polykiln.pipeline.dressing.lightmap import describe_lightmap, lightmap_warnings
from polykiln.pipeline.dressing.looks import Look
from polykiln.pipeline.finished import Finished, finish
from polykiln.pipeline.graph import Graph
from polykiln.pipeline.impostor import describe_impostor
from polykiln.pipeline.loose_maps.of_scene import LooseMaps
from polykiln.pipeline.map_stages import id_colors
from polykiln.pipeline.motion.stages import dropped_influences
from polykiln.pipeline.options import Options
from polykiln.pipeline.parts.buried import buried_parts
from polykiln.pipeline.report import (
    describe_atlas,
    describe_deformation,
    describe_level,
    describe_symmetry,
    describe_view,
)
from polykiln.pipeline.rig_transfer.fit import describe_fit
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.viewing.sources import describe_placement


def compile_asset(
    graph_for: Callable[[Options], Graph], stages: Stages, options: Options, name: str, *, preview: bool
) -> Asset:
    if (options.as_ == "geometry-image" or options.tileable) and not preview:
        from polykiln.pipeline.geometry_image.asset import build_geometry_image

        image = build_geometry_image(graph_for, options, name)
        asset = _asset(image.finished, image.delivered, None)
        return replace(asset, report=asset.report | {"geometry_image": image.described})
    if (options.max_bytes or options.max_gpu_bytes) and not preview:
        from polykiln.pipeline.budget.search import best_within_budget

        return _asset(*best_within_budget(lambda tried: finish(graph_for(tried), name, options), stages, options))
    finished = finish(graph_for(options), name, options)
    return _asset(finished, deliver(finished), None)


def _asset(finished: Finished, delivered: Delivered, budget: dict[str, Any] | None) -> Asset:
    graph, chain, scene, placement = finished.graph, finished.chain, finished.scene, finished.placement
    source, loose = graph.source, delivered.loose
    distinct_looks = list({look.name: look for look in chain.looks}.values())
    troubles = [text for look in distinct_looks for atlas in look.atlases for text in atlas.warnings]
    warnings = [
        *of_kind("dropped", source.warnings),
        *of_kind("atlas", (text for look in distinct_looks if look.layout for text in look.layout.warnings)),
        *of_kind("machine", troubles),
        *losses.what_is_not_carried(graph, finished.asked, finished.source_materials),
        *of_kind("ignored", filter(None, [chain.shortfall])),
        *chain.unmet_bounds(),
        *displacement_warnings(graph),
        *(lightmap_warnings(chain.lightmap, chain.levels) if chain.lightmap else ()),
        *of_kind("rig", dropped_influences(graph)),
        *of_kind("ignored", () if graph.is_preview else loose.warnings),
        *delivered.warnings,
        *losses.vanished_parts(source, chain.meshes[0]),
    ]
    subdivision = None
    if chain.subdivision:
        from polykiln.pipeline.subdiv.reporting import describe_subdivision, subdivision_warnings

        subdivision = describe_subdivision(finished)
        warnings += subdivision_warnings(finished)
    report = {
        "files": {file: len(data) for file, data in delivered.files.items()},
        "source_triangles": len(graph.whole.faces),
        "hidden": {
            "triangles": graph.seen.removed_triangles,
            "area_share": graph.seen.removed_share,
            "parts": buried_parts(graph.whole, source),
        },
        "diagonal": placement.diagonal,
        "placement": describe_placement(graph.options, placement.output_from_scene),
        "levels": _describe_levels(finished, delivered),
        "view": describe_view(),
        "atlases": _describe_atlases(distinct_looks, loose, placement),
        "loose_maps": loose.described,
        "budget": budget,
        "lightmap": chain.lightmap and describe_lightmap(chain.lightmap, placement.diagonal),
        "displacement": chain.displacement
        and describe_displacement(chain.displacement, delivered.glb.levels[0], placement.diagonal),
        "subdivision": subdivision,
        "id_colors": id_colors(graph) if "id" in graph.plan.maps else None,
        "double_sided": any(material.double_sided for material in scene.materials),
        "mirror": graph.symmetry and describe_symmetry(graph.symmetry, placement),
        "rig": source.fit and describe_fit(source.fit, placement.diagonal),
        "impostor": chain.impostor and describe_impostor(chain.impostor, placement.diagonal),
        "collision": describe_collision(scene, finished.helpers, chain.collision, placement.diagonal),
        "geometry_image": None,
        "warnings": list(dict.fromkeys(warnings)),
    }
    spared = [stage for stage in (*graph.stages.reused, *graph.stages.seconds) if stage != "index"]
    unwritten = None if delivered.glb.data in delivered.files.values() else delivered.glb.data
    return Asset(delivered.files, report, tuple(spared), bool(troubles), tuple(placement.center.tolist()), unwritten)


def _describe_levels(finished: Finished, delivered: Delivered) -> list[dict[str, Any]]:
    chain, placement = finished.chain, finished.placement
    return [
        describe_level(
            level,
            delivered.glb.levels[index],
            delivered.gpu_bytes[index],
            _maps_label(chain.looks[index], chain.looks[0]),
            chain.looks[index].atlases,
            finished.switch_distances[index],
            finished.scene.screen_coverages[index],
            placement,
        )
        | describe_deformation(chain.deformations[index], placement)
        for index, level in enumerate(chain.levels)
    ]


def _describe_atlases(looks: list[Look], loose: LooseMaps, placement: Placement) -> list[dict[str, Any]]:
    return [
        describe_atlas(name, page, atlas, loose.of_atlases.get(name, {}), placement)
        for look in looks
        if look.layout
        for name, page, atlas in zip(look.atlas_names(), look.layout.pages, look.atlases, strict=True)
    ]


def _maps_label(look: Look, shared: Look) -> str:
    return {"source": "source", "painted": "none"}.get(look.kind, "shared" if look is shared else "own")
