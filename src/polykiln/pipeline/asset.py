"""The order of a build: which stages are pulled, which overlap, and how their results become one asset."""

from dataclasses import replace
from typing import Any

from polykiln.core.mesh import Mesh
from polykiln.core.parallel import Background
from polykiln.formats.glb_writer import encode_glb
from polykiln.pipeline import dress, losses
from polykiln.pipeline.assemble import Placement, assemble
from polykiln.pipeline.atlases import Atlased
from polykiln.pipeline.build import Asset
from polykiln.pipeline.collision import describe_collision, with_helpers
from polykiln.pipeline.exact import with_exact_vertices
from polykiln.pipeline.fingerprints import key_of
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.impostor import describe_impostor, with_impostor_extras
from polykiln.pipeline.levels import Level
from polykiln.pipeline.looks import Look, own_look, shared_look, with_one_material_list
from polykiln.pipeline.merging import without_nodes
from polykiln.pipeline.options import LOOSE_MAPS
from polykiln.pipeline.pieces import in_parts
from polykiln.pipeline.plan import lower_budgets, screen_coverages, switch_distances
from polykiln.pipeline.report import describe_atlas, describe_level, describe_symmetry, describe_view


def compile_asset(graph: Graph, name: str) -> Asset:
    source = graph.source
    shape = graph.finest_shape()
    placement = graph.placement(shape.value)
    budgets, shortfall = lower_budgets(graph.options, len(shape.value.faces))
    target = graph.shared_atlases(shape) if graph.plan.maps else None
    finest = _finest_mesh(graph, shape, target)
    if graph.plan.look != "source" and graph.max_error is None:
        finest = Keyed(finest.key, graph.guide.with_coverage(finest.value))

    def beside_the_bake() -> Keyed[list[Level]]:
        if any(material.double_sided is None for material in source.materials):
            graph.shows_backs(shape)
        return graph.levels(finest, budgets)

    colliding = Background(lambda: graph.collision(shape))
    overlapping = Background(beside_the_bake)
    shared = shared_look(graph, name, target)
    levels = overlapping.result()
    if len(levels.value) <= len(budgets):
        shortfall = f"Made {len(levels.value)} of {len(budgets) + 1} levels: the locks allow no further halving."
    dressed = [
        own_look(graph, index, levels, shared) if level.free_because else (level.mesh, shared)
        for index, level in enumerate(levels.value)
    ]
    looks = [look for _, look in dressed]
    in_pieces = graph.in_own_pieces(shape, [mesh for mesh, _ in dressed])
    if impostor := graph.impostor():
        levels = replace(levels, value=[*levels.value, impostor.level(in_pieces[0])])
        in_pieces.append(levels.value[-1].mesh)
        looks.append(Look(f"{name}.impostor", "impostor", [impostor.material(f"{name}.impostor")]))
    collision = colliding.result()
    distances = switch_distances([(level.from_finest or level.distance).percentile_99 for level in levels.value])
    coverages = screen_coverages(distances)
    with graph.stages.running("write"):
        wardrobe = dress.Wardrobe(source, graph.sides_of_pieces(shape))
        meshes, materials = with_one_material_list(in_pieces, looks, wardrobe)
        materials = dress.finish(materials, graph.options, lambda: graph.shows_backs(shape))
        parted = [in_parts(mesh, source.pieces) for mesh in meshes]
        scene = assemble(source.layout, placement, parted, materials, coverages)
        if graph.guide.has_locks:
            scene = with_exact_vertices(scene, graph.locked_points(), placement.output_from_working)
        scene = with_impostor_extras(scene, impostor, placement.output_from_working) if impostor else scene
        output_from_roots = placement.output_from_scene @ source.layout.scene_from_roots
        scene, helpers = with_helpers(scene, source.aside, collision, output_from_roots, placement.output_from_working)
        glb = encode_glb(without_nodes(scene, source.spare_nodes), reorder=True, helpers=helpers)

    distinct_looks = list({look.name: look for look in looks}.values())
    loose_files, described = _loose_maps(distinct_looks, placement)
    files = {f"{name}.glb": glb.data, **loose_files}
    warnings = [
        *source.warnings,
        *(warning for look in distinct_looks if look.layout for warning in look.layout.warnings),
        *(troubles := [warning for look in distinct_looks for atlas in look.atlases for warning in atlas.warnings]),
        *losses.what_is_not_carried(graph, wardrobe.used_materials),
        *filter(None, [shortfall]),
        *losses.excess_error(levels.value[0], graph.max_error),
        *losses.vanished_parts(source, in_pieces[0]),
    ]
    report = {
        "files": {file: len(data) for file, data in files.items()},
        "source_triangles": len(source.mesh.faces),
        "diagonal": placement.diagonal,
        "levels": [
            describe_level(level, size, _maps_label(look, shared), look.atlases, distance, coverage, placement)
            for level, size, look, distance, coverage in zip(
                levels.value, glb.levels, looks, distances, coverages, strict=True
            )
        ],
        "view": describe_view(),
        "atlases": described,
        "id_colors": graph.id_colors() if "id" in graph.plan.maps else None,
        "double_sided": any(material.double_sided for material in materials),
        "mirror": graph.symmetry and describe_symmetry(graph.symmetry, placement),
        "impostor": impostor and describe_impostor(impostor, placement.diagonal),
        "collision": describe_collision(scene, helpers, collision, placement.diagonal),
        "warnings": list(dict.fromkeys(warnings)),
    }
    spared = [stage for stage in (*graph.stages.reused, *graph.stages.seconds) if stage != "index"]
    return Asset(files, report, tuple(spared), bool(troubles))


def _finest_mesh(graph: Graph, shape: Keyed[Mesh], target: Keyed[Atlased] | None) -> Keyed[Mesh]:
    if graph.plan.look == "painted":
        return graph.painted(0, shape)
    if target and graph.plan.look == "baked":
        return Keyed(target.key, target.value.mesh)
    mesh = graph.on_own_uvs().value
    if target is None:
        return Keyed(key_of(shape.key, "as it is"), mesh)
    return Keyed(key_of(target.key, "added"), replace(mesh, uv_sets=(*mesh.uv_sets, *target.value.mesh.uv_sets)))


def _loose_maps(looks: list[Look], placement: Placement) -> tuple[dict[str, bytes], list[dict[str, Any]]]:
    """Their files, and what the report says of every atlas."""
    files: dict[str, bytes] = {}
    described = []
    for look in looks:
        pages = look.layout.pages if look.layout else ()
        for stem, page, atlas in zip(look.atlas_names(), pages, look.atlases, strict=True):
            loose = {name: f"{stem}.{name}.png" for name in atlas.maps if name in LOOSE_MAPS}
            files |= {file: atlas.images[name] for name, file in loose.items()}
            described.append(describe_atlas(stem, page, atlas, loose, placement))
    return files, described


def _maps_label(look: Look, shared: Look) -> str:
    return {"source": "source", "painted": "none"}.get(look.kind, "shared" if look is shared else "own")
