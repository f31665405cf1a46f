"""A chain of levels as one scene, ready to be written."""

from dataclasses import dataclass, replace

from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.scene import Scene
from polykiln.formats.glb_writer import Helpers
from polykiln.pipeline.assemble import Placement, assemble, without_far_origin
from polykiln.pipeline.chain import Chain, make_chain
from polykiln.pipeline.collision import with_helpers
from polykiln.pipeline.displacement.wearing import with_displacement
from polykiln.pipeline.dressing import dress
from polykiln.pipeline.dressing.looks import with_one_material_list
from polykiln.pipeline.exact import with_exact_vertices
from polykiln.pipeline.graph import Graph
from polykiln.pipeline.impostor import with_impostor_extras
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.maps import DEFAULT_TEXTURE_SIZE
from polykiln.pipeline.parts.pieces import in_parts
from polykiln.pipeline.parts.sides import shows_backs, sides_of_pieces
from polykiln.pipeline.plan import screen_coverages
from polykiln.pipeline.shape_stages import locked_points


@dataclass(frozen=True)
class Finished:
    name: str
    asked: Options  # a byte budget or a preview builds with others
    graph: Graph
    chain: Chain
    placement: Placement
    switch_distances: list[float]  # in diagonals
    meshes: list[Mesh]  # each level in the working frame, with the scene's material ids
    scene: Scene
    helpers: Helpers
    source_materials: list[Material]  # those that some face uses
    cage: Mesh | None = None  # its polygons as fans, like `meshes`


def finish(graph: Graph, name: str, asked: Options) -> Finished:
    return finish_chain(graph, make_chain(graph, name), name, asked)


def finish_chain(graph: Graph, chain: Chain, name: str, asked: Options) -> Finished:
    placement, distances = graph.placement(chain.shape.value), chain.switch_distances()
    with graph.stages.running("write"):
        wardrobe = dress.Wardrobe(graph.source, sides_of_pieces(graph, chain.shape))
        cages = [chain.subdivision.as_level()] if chain.subdivision else []
        meshes, materials = with_one_material_list(
            [*chain.meshes, *cages], chain.looks + chain.looks[: len(cages)], wardrobe
        )
        cage = meshes.pop() if cages else None
        materials = dress.finish(materials, graph.options, lambda: shows_backs(graph, chain.shape))
        if asked.shrink_textures and graph.plan.look == "source":
            from polykiln.pipeline.dressing.recoding import shrunk

            materials = shrunk(materials, asked.texture_size or DEFAULT_TEXTURE_SIZE, among=graph.source.materials)
        meshes, materials = with_displacement(chain.displacement, meshes, materials, graph)
        scene, helpers = _scene_of(graph, chain, meshes, cage, materials, placement, screen_coverages(distances))
    return Finished(
        name, asked, graph, chain, placement, distances, meshes, scene, helpers, wardrobe.used_materials, cage
    )


def _scene_of(
    graph: Graph,
    chain: Chain,
    meshes: list[Mesh],
    cage: Mesh | None,
    materials: list[Material],
    placement: Placement,
    coverages: list[float],
) -> tuple[Scene, Helpers]:
    placement, origin = without_far_origin(graph.source.layout, placement)
    source, output_from_working = graph.source, placement.output_from_working
    scene = assemble(source.layout, placement, [in_parts(mesh, source.pieces) for mesh in meshes], materials, coverages)
    if cage and chain.subdivision:
        from polykiln.pipeline.subdiv.wearing import with_cages

        scene = with_cages(scene, chain.subdivision, cage, source, placement)
    if graph.guide.has_locks:
        scene = with_exact_vertices(scene, locked_points(graph), output_from_working)
    if chain.impostor:
        scene = with_impostor_extras(scene, chain.impostor, output_from_working)
    output_from_roots = placement.output_from_scene @ source.layout.scene_from_roots
    return with_helpers(
        replace(scene, origin=origin), source.aside, chain.collision, output_from_roots, output_from_working
    )
