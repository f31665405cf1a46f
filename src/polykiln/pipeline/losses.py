"""Warnings that name what a build dropped, ignored or could not meet."""

from collections.abc import Iterator, Sequence

import numpy as np

from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.warning_kinds import of_kind, warning
from polykiln.pipeline.graph import Graph
from polykiln.pipeline.names import listed
from polykiln.pipeline.options import Options
from polykiln.pipeline.parts.many_parts import TRIANGLES_PER_PART
from polykiln.pipeline.source import Source


def what_is_not_carried(graph: Graph, asked: Options, used: Sequence[Material]) -> Iterator[str]:
    options, plan = graph.options, graph.plan
    if plan.look == "source":
        unused = [name for name in options.maps or () if name not in plan.maps]
        sizing = {
            "texture size": not asked.shrink_textures and asked.texture_size,
            "texel density": asked.texel_density,
        }
        unused += [name for name, value in sizing.items() if value and not plan.maps and options.maps != ()]
        laying_out = {"atlases": options.atlases > 1, "texture sets": options.texture_sets, "mirror": options.mirror}
        unused += [name for name, value in laying_out.items() if value]
        if unused:
            kept = "The source is within the budget, so it keeps its own triangles, UVs and textures"
            kept = "The source keeps its own UVs and textures" if options.keep_uvs or graph.subdiv else kept
            yield warning("ignored", f"{kept}. Not applied to LOD0: {', '.join(unused)}.")
        return
    if plan.gives_up_uvs:
        yield warning(
            "dropped",
            "The source's UVs were replaced, so that all the loose maps lie on one atlas. "
            "polykiln bake makes maps for a model's own UVs.",
        )
    yield from of_kind("dropped", _dropped_from_materials(graph, used))
    if graph.symmetry:
        yield from of_kind("mirror", graph.symmetry.warnings())


def _dropped_from_materials(graph: Graph, used: Sequence[Material]) -> Iterator[str]:
    options, plan = graph.options, graph.plan
    replaced = [name for name in ("roughness", "metallic") if getattr(options, name) is not None]
    carried = [*(plan.maps if plan.look == "baked" else ["color"]), *replaced]
    if lost := [name for name in graph.source_maps if name not in carried]:
        yield f"The source's {', '.join(lost)} detail was dropped, because the chosen maps leave it out."
    cut_outs = [material.name or "unnamed" for material in used if _is_cut_out_by_texture(material)]
    if cut_outs and "color" not in plan.maps:
        yield f"Without a color map, these cut-outs lose their outlines: {listed(cut_outs)}."
    if extensions := sorted({name for material in used for name in material.extensions}):
        yield f"These material extensions were dropped: {', '.join(extensions)}."


def _is_cut_out_by_texture(material: Material) -> bool:
    return material.alpha_mode == "mask" and material.base_color_texture is not None


def vanished_parts(source: Source, finest: Mesh) -> Iterator[str]:
    def parts_in(mesh: Mesh) -> set[int]:
        return {source.pieces[piece].part for piece in np.flatnonzero(np.bincount(mesh.part_ids)).tolist()}

    layout, kept = source.layout, parts_in(finest)
    # A part that was cropped away is no surprise.
    if len(kept) < len(layout.parts) and (lost := parts_in(source.mesh) - kept):
        names = [layout.nodes[layout.parts[part].node].name for part in sorted(lost)]
        yield warning("budget", f"These parts have no triangles left in LOD0, and are empty nodes: {listed(names)}.")
    # Separate parts can neither hide each other nor share a proxy.
    if len(layout.parts) == len(source.part_names) > 1 and len(finest.faces) < len(source.mesh.faces):
        count = len(parts_in(source.mesh))
        if count > 1 and len(finest.faces) < TRIANGLES_PER_PART * count:
            shared = f"{count:,} separate parts share {len(finest.faces):,} triangles, too few to hold their shapes"
            merging = "--merge" if layout.motion is None else "--static and --merge"
            yield warning("budget", f"{shared}. Use {merging} to reduce them as one, or raise the budget.")
