"""The order of a build: which stages are pulled, and which overlap."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from polykiln.compiler.collision import Collision
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import Background, parallel_map
from polykiln.core.warning_kinds import warning
from polykiln.pipeline.atlases import Atlased
from polykiln.pipeline.displacement.stages import MeasuredDisplacement, as_base, displacement_of, is_displaced
from polykiln.pipeline.dressing.lightmap import (
    Lightmap,
    as_atlas,
    carrying,
    lightmap_layout,
    takes_added_maps,
    unloaded,
    with_lightmap,
)
from polykiln.pipeline.dressing.looks import Look, own_look, shared_look
from polykiln.pipeline.fingerprints import key_of
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.impostor import BakedImpostor
from polykiln.pipeline.level_stages import all_levels
from polykiln.pipeline.levels import Level
from polykiln.pipeline.map_stages import impostor_of, painted, shared_atlases
from polykiln.pipeline.motion.stages import Deformation, deformation_of
from polykiln.pipeline.parts.sides import shows_backs
from polykiln.pipeline.plan import switch_distances
from polykiln.pipeline.shape_stages import collision_of, finest_shape, in_own_pieces, on_own_uvs

if TYPE_CHECKING:
    from polykiln.pipeline.subdiv.chain import Subdivided


@dataclass(frozen=True)
class Chain:
    """Every level, finished but still in the working frame. The lists have an entry for each."""

    shape: Keyed[Mesh]  # LOD0's, bare
    levels: list[Level]
    meshes: list[Mesh]  # with the UVs and material ids of their looks
    looks: list[Look]
    deformations: list[Deformation | None]
    impostor: BakedImpostor | None
    collision: Collision | None
    lightmap: Lightmap | None
    shortfall: str | None  # why there are fewer levels than were asked for
    displacement: MeasuredDisplacement | None = None  # LOD0's
    subdivision: "Subdivided | None" = None  # likewise

    def switch_distances(self) -> list[float]:
        """In diagonals."""
        at_rest = [(level.from_finest or level.distance).percentile_99 for level in self.levels]
        in_motion = [each.error.percentile_99 if each else 0.0 for each in self.deformations]
        sizes = [level.goal.pixels if level.goal else None for level in self.levels]
        return switch_distances(list(map(max, at_rest, in_motion)), sizes)

    def unmet_bounds(self) -> Iterator[str]:
        for index, (level, deformation) in enumerate(zip(self.levels, self.deformations, strict=True)):
            worst, goal = max(level.distance.max, deformation.error.max if deformation else 0.0), level.goal
            if goal and worst > goal.error:
                in_pixels = f", one pixel in {goal.pixels:,}," if goal.pixels and goal.error == 1 / goal.pixels else ""
                reached = f"LOD{index} strays {worst:.3%} of the diagonal with {len(level.mesh.faces):,} triangles"
                yield warning("budget", f"The error bound of {goal.error:.3%}{in_pixels} was not met: {reached}.")


def make_chain(graph: Graph, name: str) -> Chain:
    if graph.options.impostor and graph.source.layout.motion:
        raise PolykilnError(
            "it has a rig or morph targets, and an impostor cannot move. Add --static, or drop --impostor."
        )
    if graph.subdiv:
        from polykiln.pipeline.subdiv.chain import SubdivBuild

        caged = SubdivBuild(graph)
        shape, finest, kind, target = caged.shape, caged.finest, "mesh", None
    else:
        caged, reduced = None, finest_shape(graph)
        shape, kind = as_base(graph, Keyed(reduced.key, reduced.value.mesh)), reduced.value.kind
        target = shared_atlases(graph, shape) if graph.plan.maps and not takes_added_maps(graph) else None
        finest = _finest_mesh(graph, shape, target)
    if for_light := lightmap_layout(graph, finest):
        finest = carrying(graph, finest, for_light)
        target = as_atlas(graph, for_light) if takes_added_maps(graph) else target
    if graph.plan.look != "source" and graph.max_error is None:
        finest = Keyed(finest.key, graph.guide.with_coverage(finest.value))

    def beside_the_bake() -> tuple[Keyed[list[Level]], str | None]:
        if any(material.double_sided is None for material in graph.source.materials):
            shows_backs(graph, shape)
        found = all_levels(graph, shape, finest, kind)
        levels = Keyed(found.key, found.value.made)
        for index, level in enumerate(levels.value if graph.poses else ()):
            if not level.free_because:
                _deformation(graph, levels, index, *in_own_pieces(graph, shape, [level.mesh]))
        return levels, found.value.shortfall

    colliding = Background(lambda: collision_of(graph, shape))
    overlapping = Background(beside_the_bake)
    shared = caged.look(name) if caged else shared_look(graph, name, target)
    levels, shortfall = overlapping.result()
    levels, lightmap = unloaded(graph, levels, for_light.value) if for_light else (levels, None)
    dressed = [
        own_look(graph, index, levels, shared) if level.free_because else (level.mesh, shared)
        for index, level in enumerate(levels.value)
    ]
    looks = [look for _, look in dressed]
    in_pieces = in_own_pieces(graph, shape, [mesh for mesh, _ in dressed])
    deformations = parallel_map(lambda at: _deformation(graph, levels, at, in_pieces[at]), range(len(in_pieces)))
    in_pieces = [each.on(mesh) if each else mesh for each, mesh in zip(deformations, in_pieces, strict=True)]
    if lightmap:
        in_pieces = list(map(with_lightmap, in_pieces, lightmap.levels))
    if impostor := impostor_of(graph):
        levels = replace(levels, value=[*levels.value, impostor.level(in_pieces[0])])
        deformations.append(None)
        in_pieces.append(levels.value[-1].mesh)
        looks.append(Look(f"{name}.impostor", "impostor", [impostor.material(f"{name}.impostor")]))
    extras = impostor, colliding.result(), lightmap, shortfall
    displacement = displacement_of(graph, target) if target and is_displaced(graph) else None
    return Chain(
        shape, levels.value, in_pieces, looks, deformations, *extras, displacement, caged.result() if caged else None
    )


def _deformation(graph: Graph, levels: Keyed[list[Level]], index: int, mesh: Mesh) -> Deformation | None:
    """A level with a look of its own may number its vertices by whether that is baked."""
    key = key_of(levels.key, index, levels.value[index].free_because and graph.options.maps == ())
    return deformation_of(graph, index, Keyed(key, mesh)) if graph.poses else None


def _finest_mesh(graph: Graph, shape: Keyed[Mesh], target: Keyed[Atlased] | None) -> Keyed[Mesh]:
    if graph.plan.look == "painted":
        return painted(graph, 0, shape)
    if target and graph.plan.look == "baked":
        return Keyed(target.key, target.value.mesh)
    mesh = on_own_uvs(graph).value
    if target is None:
        return Keyed(key_of(shape.key, "as it is"), mesh)
    return Keyed(key_of(target.key, "added"), replace(mesh, uv_sets=(*mesh.uv_sets, *target.value.mesh.uv_sets)))
