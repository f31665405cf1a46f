"""The materials of each level: the source's own, plain ones, or those of a bake."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.pipeline.atlases import Atlased
from polykiln.pipeline.dressing import dress
from polykiln.pipeline.dressing.lightmap import added_uv_set, making_room
from polykiln.pipeline.dressing.map_files import BakedAtlas
from polykiln.pipeline.dressing.paint import without_textures
from polykiln.pipeline.fingerprints import key_of
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.levels import Level
from polykiln.pipeline.map_stages import baked, own_atlas, painted
from polykiln.pipeline.plan import own_texture_size, plan_build


@dataclass(frozen=True)
class Look:
    """What one or more levels wear."""

    name: str
    kind: Literal["source", "baked", "painted", "impostor"]  # as in `Plan.look`, but for the last
    materials: Sequence[Material] = ()  # a bake's are made for the pieces that use them
    layout: Atlased | None = None
    atlases: tuple[BakedAtlas, ...] = ()

    def atlas_names(self) -> list[str]:
        pages = self.layout.pages if self.layout else ()
        return [f"{self.name}.{page.label}" if page.label else self.name for page in pages]


def shared_look(graph: Graph, name: str, target: Keyed[Atlased] | None) -> Look:
    """That of LOD0, and of each level that keeps its UVs."""
    source, plan = graph.source, graph.plan
    if plan.look == "painted":
        return _plain_look(graph, name)
    materials = list(map(making_room, source.materials) if graph.options.lightmap_size else source.materials)
    if target is None:
        return Look(name, "source", materials)
    if plan.look == "baked":
        return _baked_look(graph, name, 0, target, plan.maps)
    atlas = baked(graph, 0, target, 0, plan.maps)
    materials = dress.with_added_occlusion(materials, atlas, name, added_uv_set(graph))
    return Look(name, "source", materials, target.value, (atlas,))


def own_look(graph: Graph, index: int, levels: Keyed[list[Level]], shared: Look) -> tuple[Mesh, Look]:
    """For a level that has left LOD0's UVs behind."""
    options = graph.options
    shape = Keyed(key_of(levels.key, index), levels.value[index].mesh)
    if options.maps == ():
        look = shared if shared.kind == "painted" else _plain_look(graph, f"{shared.name}.plain")
        return painted(graph, index, shape).value, look
    maps = graph.plan.maps
    if shared.kind == "source":  # this level must look like LOD0, whichever maps were added to that
        defaults = replace(options, maps=None, keep_uvs=False)
        own = plan_build(defaults, triangles=0, wears_own=False, source_maps=graph.source_maps).maps
        maps = tuple(dict.fromkeys([*(m for m in own if m != "occlusion" or m in graph.source_maps), *maps]))
    finest_sizes = [page.size for page in shared.layout.pages] if shared.layout else [graph.texture_size]
    size = own_texture_size(finest_sizes, len(shape.value.faces) / len(levels.value[0].mesh.faces))
    target = own_atlas(graph, index, shape, size)
    grown = target.value.mesh if levels.value[index].goal else graph.guide.with_coverage(target.value.mesh)
    return grown, _baked_look(graph, f"{shared.name}.lod{index}", index, target, maps)


def _plain_look(graph: Graph, name: str) -> Look:
    return Look(name, "painted", list(map(without_textures, graph.source.materials)))


def _baked_look(graph: Graph, name: str, level: int, target: Keyed[Atlased], maps: tuple[str, ...]) -> Look:
    atlases = tuple(baked(graph, level, target, atlas, maps) for atlas in range(len(target.value.pages)))
    return Look(name, "baked", (), target.value, atlases)


def with_one_material_list(
    levels: Sequence[Mesh], looks: Sequence[Look], wardrobe: dress.Wardrobe
) -> tuple[list[Mesh], list[Material]]:
    """Only the materials that some face uses."""
    numbers: dict[tuple[str, int], int] = {}
    meshes: list[Mesh] = []
    materials: list[Material] = []
    offers: dict[str, Sequence[Material]] = {}
    for mesh, look in zip(levels, looks, strict=True):
        if look.kind == "baked":
            mesh = wardrobe.with_variant_ids(mesh)
        if look.name not in offers:
            offers[look.name] = look.materials or wardrobe.variants(mesh, look.atlases, look.atlas_names())
        offered = offers[look.name]
        renumbered = np.zeros(len(offered), np.int32)
        for used in np.flatnonzero(np.bincount(mesh.material_ids)).tolist():
            renumbered[used] = numbers.setdefault((look.name, used), len(materials))
            if renumbered[used] == len(materials):
                materials.append(offered[used])
        meshes.append(replace(mesh, material_ids=renumbered[mesh.material_ids]))
    return meshes, materials
