"""The order of a build: which stages are pulled, which overlap, and how their results become one asset."""

from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import Background
from polykiln.formats.glb_writer import encode_glb
from polykiln.pipeline import dress
from polykiln.pipeline.assemble import assemble
from polykiln.pipeline.atlases import Atlased, BakedAtlas
from polykiln.pipeline.build import Asset
from polykiln.pipeline.fingerprints import key_of
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.levels import Level
from polykiln.pipeline.options import LOOSE_MAPS
from polykiln.pipeline.paint import without_textures
from polykiln.pipeline.plan import lower_budgets, own_texture_size, plan_build, screen_coverages, switch_distances
from polykiln.pipeline.report import describe_atlas, describe_level, describe_symmetry, describe_view
from polykiln.pipeline.source import listed


@dataclass(frozen=True)
class _Look:
    """The materials that one or more levels use, and the bake that they came from, if any."""

    name: str
    kind: str  # as in `Plan.look`
    materials: list[Material]
    layout: Atlased | None = None
    atlases: tuple[BakedAtlas, ...] = ()


def compile_asset(graph: Graph, name: str) -> Asset:
    return _Compiler(graph, name).compile()


class _Compiler:
    def __init__(self, graph: Graph, name: str) -> None:
        self._graph, self._name = graph, name
        self._source, self._plan = graph.source, graph.plan
        self._usage = dress.usage_of(self._source.mesh, self._source.materials, len(self._source.layout.parts))
        self._warnings = list(self._source.warnings)

    def compile(self) -> Asset:
        graph, plan = self._graph, self._plan
        shape = graph.finest_shape()
        placement = graph.placement(shape.value)
        budgets, shortfall = lower_budgets(graph.options, len(shape.value.faces))
        atlases = graph.options.atlases if plan.look == "baked" else 1
        target = graph.atlased(0, shape, atlases=atlases) if plan.maps else None
        finest = self._finest_mesh(shape, target)

        def beside_the_bake() -> Keyed[list[Level]]:
            if any(material.double_sided is None for material in self._source.materials):
                graph.shows_backs(shape)
            return graph.levels(finest, budgets)

        overlapping = Background(beside_the_bake)
        shared = self._baked_look(0, target, plan.maps) if target and plan.look == "baked" else self._plain_look(target)
        levels = overlapping.result()
        dressed = [
            self._own_look(index, levels, shared) if level.free_because else (level.mesh, shared)
            for index, level in enumerate(levels.value)
        ]
        looks = list({look.name: look for _, look in dressed}.values())
        distances = switch_distances([(level.from_finest or level.distance).percentile_99 for level in levels.value])
        coverages = screen_coverages(distances)
        with graph.stages.running("write"):
            parted = graph.in_own_parts(shape, [mesh for mesh, _ in dressed])
            meshes, materials = self._with_one_material_list(parted, [look for _, look in dressed])
            materials = dress.finish(materials, graph.options, lambda: graph.shows_backs(shape))
            scene = assemble(self._source.layout, placement, meshes, materials, coverages)
            glb = encode_glb(scene, reorder=True)

        files, described = {f"{self._name}.glb": glb.data}, []
        for look in looks:
            for index, atlas in enumerate(look.atlases):
                stem = _atlas_name(look.name, index, len(look.atlases))
                loose = {name: f"{stem}.{name}.png" for name in atlas.maps if name in LOOSE_MAPS}
                files |= {file: atlas.images[name] for name, file in loose.items()}
                assert look.layout is not None
                described.append(describe_atlas(stem, look.layout, atlas, loose, placement))
                self._warnings += (*look.layout.warnings, *atlas.warnings)
        unmet = shortfall, self._excess_error(levels.value[0]), self._vanished_parts(parted[0])
        report = {
            "files": {file: len(data) for file, data in files.items()},
            "source_triangles": len(self._source.mesh.faces),
            "diagonal": placement.diagonal,
            "levels": [
                describe_level(level, size, _maps_label(look, shared), look.atlases, distance, coverage, placement)
                for level, size, (_, look), distance, coverage in zip(
                    levels.value, glb.levels, dressed, distances, coverages, strict=True
                )
            ],
            "view": describe_view(),
            "atlases": described,
            "double_sided": any(material.double_sided for material in materials),
            "mirror": graph.symmetry and describe_symmetry(graph.symmetry, placement),
            "warnings": list(dict.fromkeys([*self._warnings, *self._losses(), *filter(None, unmet)])),
        }
        spared = [stage for stage in (*graph.stages.reused, *graph.stages.seconds) if stage != "index"]
        return Asset(files, report, tuple(spared), any(atlas.warnings for look in looks for atlas in look.atlases))

    def _finest_mesh(self, shape: Keyed[Mesh], target: Keyed[Atlased] | None) -> Keyed[Mesh]:
        if self._plan.look == "painted":
            return self._graph.painted(0, shape)
        mesh = self._source.mesh
        if target is None:
            return Keyed(key_of(shape.key, "as it is"), mesh)
        if self._plan.look == "baked":
            return Keyed(target.key, target.value.mesh)
        return Keyed(key_of(target.key, "added"), replace(mesh, uv_sets=(*mesh.uv_sets, *target.value.mesh.uv_sets)))

    def _baked_look(self, level: int, target: Keyed[Atlased], maps: tuple[str, ...]) -> _Look:
        name = f"{self._name}.lod{level}" if level else self._name
        count = int(target.value.mesh.material_ids.max()) + 1
        atlases = tuple(self._graph.baked(level, target, atlas, maps) for atlas in range(count))
        average = dress.average_material(self._source.materials, self._usage)
        materials = [
            dress.baked_material(atlas, average, _atlas_name(name, index, count)) for index, atlas in enumerate(atlases)
        ]
        return _Look(name, "baked", materials, target.value, atlases)

    def _plain_look(self, target: Keyed[Atlased] | None) -> _Look:
        if self._plan.look == "painted":
            return _Look(self._name, "painted", list(map(without_textures, self._source.materials)))
        if target is None:
            return _Look(self._name, "source", list(self._source.materials))
        atlas = self._graph.baked(0, target, 0, self._plan.maps)
        materials = dress.with_added_occlusion(
            self._source.materials, atlas, self._name, len(self._source.mesh.uv_sets)
        )
        return _Look(self._name, "source", materials, target.value, (atlas,))

    def _own_look(self, index: int, levels: Keyed[list[Level]], shared: _Look) -> tuple[Mesh, _Look]:
        graph, options = self._graph, self._graph.options
        shape = Keyed(key_of(levels.key, index), levels.value[index].mesh)
        if options.maps == ():
            plain = _Look(f"{self._name}.plain", "painted", list(map(without_textures, self._source.materials)))
            return graph.painted(index, shape).value, shared if shared.kind == "painted" else plain
        maps = self._plan.maps
        if shared.kind == "source":  # this level must look like LOD0, whichever maps were added to that
            defaults = replace(options, maps=None)
            own = plan_build(defaults, triangles=0, has_uvs=False, source_maps=graph.source_maps).maps
            maps = tuple(dict.fromkeys([*(m for m in own if m != "occlusion" or m in graph.source_maps), *maps]))
        finest_size = shared.layout.size if shared.layout else graph.texture_size
        share = len(shape.value.faces) / len(levels.value[0].mesh.faces)
        size = own_texture_size(finest_size, len(shared.atlases) or 1, share)
        target = graph.atlased(index, shape, atlases=1, size=size)
        return target.value.mesh, self._baked_look(index, target, maps)

    def _with_one_material_list(self, levels: list[Mesh], looks: list[_Look]) -> tuple[list[Mesh], list[Material]]:
        """Only the materials that some face uses."""
        numbers: dict[tuple[str, int], int] = {}
        meshes: list[Mesh] = []
        materials: list[Material] = []
        for mesh, look in zip(levels, looks, strict=True):
            offered = look.materials
            if look.kind == "baked":
                mesh, offered = dress.in_alpha_modes(mesh, offered, self._usage)
            renumbered = np.zeros(len(offered), np.int32)
            for used in np.flatnonzero(np.bincount(mesh.material_ids)).tolist():
                renumbered[used] = numbers.setdefault((look.name, used), len(materials))
                if renumbered[used] == len(materials):
                    materials.append(offered[used])
            meshes.append(replace(mesh, material_ids=renumbered[mesh.material_ids]))
        return meshes, materials

    def _excess_error(self, finest: Level) -> str | None:
        bound, worst = self._graph.max_error, finest.distance.max
        if bound is None or worst <= bound:
            return None
        reached = f"LOD0 strays {worst:.3%} of the diagonal with {len(finest.mesh.faces):,} triangles"
        return f"The error bound of {bound:.3%} was not met: {reached}."

    def _vanished_parts(self, finest: Mesh) -> str | None:
        layout = self._source.layout
        missing = set(range(len(layout.parts))) - set(np.flatnonzero(np.bincount(finest.part_ids)).tolist())
        if not missing:
            return None
        # A part that was cropped away is no surprise.
        lost = missing.intersection(np.flatnonzero(np.bincount(self._source.mesh.part_ids)).tolist())
        names = [layout.nodes[layout.parts[part].node].name for part in sorted(lost)]
        return f"These parts have no triangles left in LOD0, and are empty nodes: {listed(names)}." if names else None

    def _losses(self) -> list[str]:
        options, plan = self._graph.options, self._plan
        if plan.look == "source":
            unused = [name for name in options.maps or () if name not in plan.maps]
            ignored = {"texture size": options.texture_size, "texel density": options.texel_density}
            unused += [name for name, value in ignored.items() if value and not plan.maps and options.maps != ()]
            unused += ["atlases"] * (options.atlases > 1) + ["mirror"] * bool(options.mirror)
            kept = "The source is within the budget, so it keeps its own triangles, UVs and textures"
            return [f"{kept}. Not applied to LOD0: {', '.join(unused)}."] if unused else []
        replaced = [name for name in ("roughness", "metallic") if getattr(options, name) is not None]
        carried = [*(plan.maps if plan.look == "baked" else ["color"]), *replaced]
        used = dress.used_materials(self._source.materials, self._usage)
        asymmetries = self._graph.symmetry.warnings() if self._graph.symmetry else ()
        return [*dress.what_is_not_baked(used, self._graph.source_maps, carried), *asymmetries]


def _atlas_name(name: str, index: int, count: int) -> str:
    return f"{name}.atlas{index}" if count > 1 else name


def _maps_label(look: _Look, shared: _Look) -> str:
    return {"source": "source", "painted": "none"}.get(look.kind, "shared" if look is shared else "own")
