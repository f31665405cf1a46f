"""The cached stages that give a level its look: paint, atlases, bakes and the impostor."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polykiln.compiler.bake import bake, surface_detail
from polykiln.compiler.bake.matching import Matcher
from polykiln.compiler.bake.tracing import Tracing
from polykiln.compiler.texture.coverage import hold_coverage
from polykiln.core.mesh import Mesh
from polykiln.pipeline.atlases import Atlased, lay_out, layout_size
from polykiln.pipeline.displacement.stages import matcher_for
from polykiln.pipeline.dressing.map_files import BakedAtlas, encode_maps, split_depths
from polykiln.pipeline.dressing.paint import paint
from polykiln.pipeline.dressing.texture_sets import sheets_of
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.impostor import BakedImpostor, make_impostor
from polykiln.pipeline.mirror import without_second_half_in_atlases
from polykiln.pipeline.options.loose_maps import MAP_FORMATS


def painted(graph: Graph, level: int, shape: Keyed[Mesh]) -> Keyed[Mesh]:
    def compute() -> Mesh:
        high_poly = graph.high_poly()
        with graph.stages.running("paint", f"LOD{level}"):
            return paint(high_poly, shape.value)

    return graph.pull(f"paint {level}", (shape.key,), compute, ("paint",))


def shared_atlases(graph: Graph, shape: Keyed[Mesh]) -> Keyed[Atlased]:
    """LOD0's. Maps that are added to the source's own go on one."""
    options, is_baked = graph.options, graph.plan.look == "baked"
    density = options.texel_density and options.texel_density * graph.placement(shape.value).diagonal
    by = options.texture_sets if is_baked else None
    parts_blend_modes = is_baked and options.merge and len({piece.alpha_mode for piece in graph.source.pieces}) > 1
    atlases = options.atlases if is_baked else 1
    return _laid_out(graph, 0, shape, graph.texture_size, density, atlases, by, parts_blend_modes)


def own_atlas(graph: Graph, level: int, shape: Keyed[Mesh], size: int) -> Keyed[Atlased]:
    return _laid_out(graph, level, shape, size, None, 1, None, False)


def _laid_out(
    graph: Graph,
    level: int,
    shape: Keyed[Mesh],
    size: int,
    density: float | None,
    atlases: int,
    by: str | None,
    parts_blend_modes: bool,
) -> Keyed[Atlased]:
    """The key stands for the mesh alone, which several sizes may share."""
    has_one_size = not (density or parts_blend_modes)
    side, mesh = layout_size(size) if has_one_size else size, shape.value

    def compute() -> Atlased:
        high_poly = graph.high_poly()
        high_poly.start()
        source = high_poly.for_baking if graph.plan.follows_detail else None
        with graph.stages.running("unwrap", f"LOD{level}"):
            return lay_out(
                mesh,
                sheets_of(high_poly, mesh, by=by, parts_blend_modes=parts_blend_modes),
                size=side,
                texels_per_unit=density,
                atlases=atlases,
                detail=None if source is None else surface_detail(source, mesh),
                symmetry=graph.symmetry,
            )

    inputs = shape.key, side, density, atlases, by, parts_blend_modes, graph.plan.follows_detail
    layout = graph.pull(f"unwrap {level}", inputs, compute, ("unwrap",))
    return Keyed(layout.key, layout.value.resized(size)) if has_one_size else layout


def baked(graph: Graph, level: int, target: Keyed[Atlased], atlas: int, maps: tuple[str, ...]) -> BakedAtlas:
    device, rays, size = graph.options.device, graph.options.occlusion_rays, target.value.pages[atlas].size
    # A map that was asked for by name is delivered even when it is flat.
    may_be_constant = () if graph.options.maps else ("roughness", "metallic", "emissive")
    is_deep = MAP_FORMATS[graph.options.map_format].dtype in ("uint16", "float32")
    label = f"LOD{level}" + f", atlas {atlas}" * bool(atlas)

    def compute() -> BakedAtlas:
        source, mesh = graph.high_poly().for_baking, target.value.mesh
        make_matcher = _matcher_for(graph, level, target)
        with graph.stages.running("bake", label) as progress:
            baked = bake(
                source,
                without_second_half_in_atlases(mesh) if graph.symmetry else mesh,
                size=size,
                maps=maps,
                atlas=atlas,
                effort_size=max(page.size for page in target.value.pages),
                device=device,
                occlusion_rays=rays,
                dtype=np.uint16 if is_deep else None,
                progress=progress,
                make_matcher=make_matcher,
            )
        with graph.stages.running("encode", label):
            baked, deep = split_depths(baked) if is_deep else (baked, {})
            pieces = np.unique(mesh.part_ids[mesh.material_ids == atlas])
            modes = {graph.source.pieces[piece].alpha_mode for piece in pieces}
            if "color" in maps and modes - {"opaque"} == {"mask"}:
                baked = replace(baked, maps={**baked.maps, "color": hold_coverage(baked.maps["color"])})
                deep.pop("color", None)
            return replace(encode_maps(baked, may_be_constant=may_be_constant), deep_images=deep)

    inputs = target.key, size, maps, device, rays, may_be_constant, is_deep, "id" in maps and graph.options.id_by
    # A warning tells of trouble with the device, which the next build may not have.
    slot = f"bake {level} {atlas}"
    return graph.pull(slot, inputs, compute, ("bake", "encode"), lambda baked: not baked.warnings).value


def _matcher_for(graph: Graph, level: int, target: Keyed[Atlased]) -> Callable[[Tracing], Matcher] | None:
    if level or graph.subdiv is None:
        return matcher_for(graph, level, target)
    from polykiln.pipeline.subdiv.surface_stages import reach_of

    source, reach = graph.high_poly().for_baking, reach_of(graph, target)
    return lambda tracing: Matcher(source, target.value.mesh, tracing, farthest=reach)


def impostor_of(graph: Graph) -> BakedImpostor | None:
    if not graph.options.impostor or graph.is_preview:
        return None
    maps = sorted({*graph.source_maps, *graph.plan.maps})

    def compute() -> BakedImpostor:
        source = graph.high_poly().for_baking
        with graph.stages.running("impostor"):
            return make_impostor(source, graph.texture_size, maps)

    return graph.pull("impostor", (graph.source_key, graph.texture_size, maps), compute, ("impostor",)).value


def id_colors(graph: Graph) -> dict[str, str]:
    def compute() -> dict[str, str]:
        return graph.high_poly().for_baking.id_palette.legend

    return graph.pull("id colors", (graph.source_key, graph.options.id_by), compute).value
