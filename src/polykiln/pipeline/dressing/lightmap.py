"""`--lightmap-size`: a UV set that is laid out on LOD0, carried down the levels, and written as the second."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from polykiln.compiler.unwrap.lightmap import LightmapLayout, unwrap_lightmap
from polykiln.compiler.unwrap.lightmap_matching import Drift, LightmapMatcher
from polykiln.compiler.unwrap.stage import MIN_USED_SHARE
from polykiln.core.arrays import F32_3D
from polykiln.core.material import Material, Texture
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.warning_kinds import warning
from polykiln.geometry.tangents import mikk_tangents
from polykiln.pipeline.atlases import Atlased, Page
from polykiln.pipeline.fingerprints import key_of
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.lengths import in_units
from polykiln.pipeline.levels import Level

LIGHTMAP_SET = 1


@dataclass(frozen=True)
class LevelLightmap:
    uvs: F32_3D  # per corner
    is_projected: bool
    drift: Drift


@dataclass(frozen=True)
class Lightmap:
    size: int
    layout: LightmapLayout
    levels: list[LevelLightmap]  # but for an impostor
    moved_sets: bool  # whether the source had a second set of its own


def lightmap_layout(graph: Graph, finest: Keyed[Mesh]) -> Keyed[LightmapLayout] | None:
    size, mesh = graph.options.lightmap_size, finest.value
    if size is None:
        return None

    def compute() -> LightmapLayout:
        with graph.stages.running("lightmap"):
            halves = np.arange(len(mesh.faces)) < len(mesh.faces) // 2
            return unwrap_lightmap(mesh, size, halves if graph.symmetry else None)

    return graph.pull("lightmap", (finest.key, size), compute, ("lightmap",))


def takes_added_maps(graph: Graph) -> bool:
    """Whether maps that are added to a source's own go on the lightmap's set. Some engines read no third."""
    options, plan = graph.options, graph.plan
    is_padded = options.texel_density is None and graph.texture_size >= (options.lightmap_size or math.inf)
    return is_padded and plan.look == "source" and bool(plan.maps and graph.source.mesh.uv_sets)


def added_uv_set(graph: Graph) -> int:
    """That of the maps which are added to a source's own."""
    own = len(graph.source.mesh.uv_sets)
    return LIGHTMAP_SET if takes_added_maps(graph) else own + (own > 0 and graph.options.lightmap_size is not None)


def as_atlas(graph: Graph, layout: Keyed[LightmapLayout]) -> Keyed[Atlased]:
    laid, size = layout.value.unwrapped, graph.texture_size
    density = laid.texels_per_unit * size / (graph.options.lightmap_size or size)
    mesh = Mesh(positions=laid.mesh.positions, faces=laid.mesh.faces, part_ids=laid.mesh.part_ids)
    mesh = replace(mesh, normals=laid.mesh.normals, uv_sets=laid.mesh.uv_sets)
    page = Page("", size, laid.charts, laid.used_share, density)
    return Keyed(layout.key, Atlased(replace(mesh, tangents=mikk_tangents(mesh)), (page,), ()))


def carried_sets(graph: Graph) -> int:
    """How many of a level's last UV sets hold its lightmap, while it is being reduced."""
    return 0 if graph.options.lightmap_size is None else 2 if graph.symmetry else 1


def carrying(graph: Graph, finest: Keyed[Mesh], layout: Keyed[LightmapLayout]) -> Keyed[Mesh]:
    """A mirrored level is reduced as one half, which therefore carries the other half's UVs too."""
    mesh, uvs = finest.value, _at_corners(layout.value.unwrapped.mesh, 0)
    sets = [uvs]
    if graph.symmetry:
        own, image = np.split(uvs, 2)
        sets = [np.concatenate([half, _rewound(half)]) for half in (own, _rewound(image))]
    carried = replace(mesh, uv_sets=(*mesh.uv_sets, *map(_as_attribute, sets)))
    return Keyed(key_of(finest.key, layout.key), carried)


def unloaded(graph: Graph, levels: Keyed[list[Level]], layout: LightmapLayout) -> tuple[Keyed[list[Level]], Lightmap]:
    """The levels without what they carried, and the lightmap UVs of each."""
    count, finest, size = carried_sets(graph), levels.value[0].mesh, graph.options.lightmap_size
    assert size is not None

    def carried_by(mesh: Mesh) -> F32_3D:
        first, last = _at_corners(mesh, -count), _at_corners(mesh, -1)
        return np.concatenate([first[: len(first) // 2], last[len(first) // 2 :]])

    def compute() -> list[LevelLightmap]:
        with graph.stages.running("lightmap", "for the levels"):
            found = [LevelLightmap(carried_by(finest), False, Drift(0.0, 0.0))]
            matcher = LightmapMatcher(finest, found[0].uvs)
            for mesh in (level.mesh for level in levels.value[1:]):
                uvs = matcher.mended(mesh, carried_by(mesh) if mesh.uv_sets else matcher.projected(mesh))
                found.append(LevelLightmap(uvs, not mesh.uv_sets, matcher.drift(mesh, uvs)))
            return found

    found = graph.pull("lightmap levels", (levels.key,), compute, ("lightmap",)).value
    emptied = [replace(each, mesh=replace(each.mesh, uv_sets=each.mesh.uv_sets[:-count])) for each in levels.value]
    moved_sets = graph.plan.look == "source" and len(graph.source.mesh.uv_sets) > LIGHTMAP_SET
    return Keyed(levels.key, emptied), Lightmap(size, layout, found, moved_sets)


def with_lightmap(mesh: Mesh, level: LevelLightmap) -> Mesh:
    """glTF has no second set without a first, so a mesh with none gets the lightmap's as both."""
    uvs = _as_attribute(level.uvs)
    return replace(mesh, uv_sets=(*(mesh.uv_sets[:LIGHTMAP_SET] or [uvs]), uvs, *mesh.uv_sets[LIGHTMAP_SET:]))


def making_room(material: Material) -> Material:
    """With its textures on the sets where `with_lightmap` has moved their UVs."""

    def moved(value: Any) -> Any:
        if isinstance(value, Texture):
            return replace(value, uv_set=value.uv_set + (value.uv_set >= LIGHTMAP_SET))
        return {key: moved(member) for key, member in value.items()} if isinstance(value, dict) else value

    return replace(material, **{field.name: moved(getattr(material, field.name)) for field in fields(material)})


def describe_lightmap(lightmap: Lightmap, diagonal: float) -> dict[str, Any]:
    """With lengths in the output's units."""
    laid = lightmap.layout.unwrapped
    return {
        "size": lightmap.size,
        "charts": laid.charts,
        "used_share": laid.used_share,
        "texels_per_metre": laid.texels_per_unit / diagonal,
        "cuts_hard_edges": lightmap.layout.cuts_hard_edges,
        "levels": [
            {
                "projected": level.is_projected,
                "drift": in_units(level.drift, diagonal),
            }
            for level in lightmap.levels
        ],
    }


def lightmap_warnings(lightmap: Lightmap, levels: Sequence[Level]) -> Iterator[str]:
    laid, advice = lightmap.layout.unwrapped, "Raise --lightmap-size."
    if not lightmap.layout.cuts_hard_edges:
        crossing = f"To fit {lightmap.size:,} texels, the lightmap's charts cross hard edges, which blurs light"
        yield warning("atlas", f"{crossing}. {advice}")
    if laid.used_share < MIN_USED_SHARE:
        sparse = f"With {laid.charts:,} charts, only {laid.used_share:.0%} of the lightmap's texels hold surface"
        yield warning("atlas", f"{sparse}. {advice}")
    if lightmap.moved_sets:
        yield "The lightmap is TEXCOORD_1, so the source's UV sets after the first have each moved up by one."
    if levels[-1].kind == "impostor":
        yield warning("ignored", "An impostor has no lightmap UVs: its cards are off the surface. Light it by probes.")


def _at_corners(mesh: Mesh, uv_set: int) -> F32_3D:
    uvs = mesh.uv_sets[uv_set]
    return uvs.values[uvs.rows(mesh.faces)]


def _as_attribute(uvs: F32_3D) -> Attribute:
    return Attribute(uvs.reshape(-1, 2), np.arange(3 * len(uvs), dtype=np.int32).reshape(-1, 3))


def _rewound(uvs: F32_3D) -> F32_3D:
    return uvs[:, [0, 2, 1]]
