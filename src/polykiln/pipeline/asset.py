"""A chain of levels as one asset: its files and its report."""

from dataclasses import replace
from typing import Any

from polykiln.core.scene import Scene
from polykiln.formats.glb_writer import Helpers, encode_glb
from polykiln.pipeline import dress, losses
from polykiln.pipeline.assemble import Placement, assemble, without_far_origin
from polykiln.pipeline.build import Asset
from polykiln.pipeline.chain import Chain, make_chain
from polykiln.pipeline.collision import describe_collision, with_helpers
from polykiln.pipeline.exact import with_exact_vertices
from polykiln.pipeline.graph import Graph
from polykiln.pipeline.impostor import describe_impostor, with_impostor_extras
from polykiln.pipeline.looks import Look, with_one_material_list
from polykiln.pipeline.loose_maps.of_scene import LooseMaps, loose_maps_of
from polykiln.pipeline.map_stages import id_colors
from polykiln.pipeline.merging import without_nodes
from polykiln.pipeline.motion_stages import dropped_influences
from polykiln.pipeline.pieces import in_parts
from polykiln.pipeline.plan import screen_coverages, switch_distances
from polykiln.pipeline.report import (
    describe_atlas,
    describe_deformation,
    describe_level,
    describe_symmetry,
    describe_view,
)
from polykiln.pipeline.rig_transfer.fit import describe_fit
from polykiln.pipeline.shape_stages import (
    locked_points,
)
from polykiln.pipeline.sides import shows_backs, sides_of_pieces


def compile_asset(graph: Graph, name: str) -> Asset:
    source, chain = graph.source, make_chain(graph, name)
    placement = graph.placement(chain.shape.value)
    distances = switch_distances(_visible_errors(chain))
    coverages = screen_coverages(distances)
    with graph.stages.running("write"):
        wardrobe = dress.Wardrobe(source, sides_of_pieces(graph, chain.shape))
        scene, helpers = _scene_of(graph, chain, wardrobe, placement, coverages)
        loose = loose_maps_of(scene, chain.looks, graph.options, added_uv_set=len(source.mesh.uv_sets))
        glb = encode_glb(without_nodes(scene, source.spare_nodes), reorder=True, helpers=helpers)

    distinct_looks = list({look.name: look for look in chain.looks}.values())
    files = {f"{name}.glb": glb.data, **loose.files}
    warnings = [
        *source.warnings,
        *(warning for look in distinct_looks if look.layout for warning in look.layout.warnings),
        *(troubles := [warning for look in distinct_looks for atlas in look.atlases for warning in atlas.warnings]),
        *losses.what_is_not_carried(graph, wardrobe.used_materials),
        *filter(None, [chain.shortfall]),
        *losses.excess_error(chain.levels[0], chain.deformations[0], graph.max_error),
        *dropped_influences(graph),
        *loose.warnings,
        *losses.vanished_parts(source, chain.meshes[0]),
    ]
    report = {
        "files": {file: len(data) for file, data in files.items()},
        "source_triangles": len(graph.whole.faces),
        "hidden": {"triangles": graph.seen.removed_triangles, "area_share": graph.seen.removed_share},
        "diagonal": placement.diagonal,
        "levels": [
            describe_level(level, size, _maps_label(look, chain.looks[0]), look.atlases, distance, coverage, placement)
            | describe_deformation(deformation, placement)
            for level, size, look, deformation, distance, coverage in zip(
                chain.levels, glb.levels, chain.looks, chain.deformations, distances, coverages, strict=True
            )
        ],
        "view": describe_view(),
        "atlases": _describe_atlases(distinct_looks, loose, placement),
        "loose_maps": loose.described,
        "id_colors": id_colors(graph) if "id" in graph.plan.maps else None,
        "double_sided": any(material.double_sided for material in scene.materials),
        "mirror": graph.symmetry and describe_symmetry(graph.symmetry, placement),
        "rig": source.fit and describe_fit(source.fit, placement.diagonal),
        "impostor": chain.impostor and describe_impostor(chain.impostor, placement.diagonal),
        "collision": describe_collision(scene, helpers, chain.collision, placement.diagonal),
        "warnings": list(dict.fromkeys(warnings)),
    }
    spared = [stage for stage in (*graph.stages.reused, *graph.stages.seconds) if stage != "index"]
    return Asset(files, report, tuple(spared), bool(troubles))


def _visible_errors(chain: Chain) -> list[float]:
    errors = [(level.from_finest or level.distance).percentile_99 for level in chain.levels]
    in_motion = [each.error.percentile_99 if each else 0.0 for each in chain.deformations]
    return list(map(max, errors, in_motion))


def _scene_of(
    graph: Graph, chain: Chain, wardrobe: dress.Wardrobe, placement: Placement, coverages: list[float]
) -> tuple[Scene, Helpers]:
    placement, origin = without_far_origin(graph.source.layout, placement)
    source, output_from_working = graph.source, placement.output_from_working
    meshes, materials = with_one_material_list(chain.meshes, chain.looks, wardrobe)
    materials = dress.finish(materials, graph.options, lambda: shows_backs(graph, chain.shape))
    scene = assemble(source.layout, placement, [in_parts(mesh, source.pieces) for mesh in meshes], materials, coverages)
    if graph.guide.has_locks:
        scene = with_exact_vertices(scene, locked_points(graph), output_from_working)
    if chain.impostor:
        scene = with_impostor_extras(scene, chain.impostor, output_from_working)
    output_from_roots = placement.output_from_scene @ source.layout.scene_from_roots
    return with_helpers(
        replace(scene, origin=origin), source.aside, chain.collision, output_from_roots, output_from_working
    )


def _describe_atlases(looks: list[Look], loose: LooseMaps, placement: Placement) -> list[dict[str, Any]]:
    return [
        describe_atlas(name, page, atlas, loose.of_atlases.get(name, {}), placement)
        for look in looks
        if look.layout
        for name, page, atlas in zip(look.atlas_names(), look.layout.pages, look.atlases, strict=True)
    ]


def _maps_label(look: Look, shared: Look) -> str:
    return {"source": "source", "painted": "none"}.get(look.kind, "shared" if look is shared else "own")
