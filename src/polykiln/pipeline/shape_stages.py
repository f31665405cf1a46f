"""The cached stages that make geometry: LOD0, the lower levels and collision shapes."""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from polykiln.compiler.bake import expect_bake
from polykiln.compiler.collision import Collision, collision_shapes
from polykiln.compiler.simplify import Guide, simplify, simplify_keeping_uvs
from polykiln.compiler.simplify.nearness import Nearness
from polykiln.core.arrays import F64_2D
from polykiln.core.mesh import Mesh
from polykiln.core.warning_kinds import warning
from polykiln.pipeline.bounded_levels import bounded_levels
from polykiln.pipeline.dressing.lightmap import carried_sets
from polykiln.pipeline.exact import unrounded
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.levels import (
    Level,
    Reducer,
    Shape,
    bare,
    collapsed_or_proxy,
    lower_levels,
    measured_from_finest,
    with_proxies,
)
from polykiln.pipeline.mirror import in_partner_parts, partner_parts, simplify_mirrored
from polykiln.pipeline.motion.stages import worst_in_motion
from polykiln.pipeline.plan import level_count, lower_budgets
from polykiln.pipeline.preview import clustered
from polykiln.pipeline.symmetry import Symmetry

# The search structures take about as much memory as the simplifier, so a larger source never has both at once.
_MOST_FACES_INDEXED_EARLY = 4_000_000
# Of its error bound: what a mirrored half is held to in turn, until the whole meets the bound.
_TIGHTER_SHARES = (0.8, 0.6, 0.4, 0.2)
# A reduction may stop a few triangles short of its count.
_AT_CEILING = 0.98


def finest_shape(graph: Graph) -> Keyed[Shape]:
    mesh, ceiling, symmetry = graph.source.mesh, graph.plan.ceiling, graph.symmetry
    if graph.plan.keeps_triangles:
        return Keyed(graph.source_key, Shape(bare(mesh)))
    if graph.plan.look == "source":
        return Keyed((kept := on_own_uvs(graph)).key, Shape(bare(kept.value)))

    def compute() -> Shape:
        # Otherwise they are built beside the unwrapper, which leaves more of the cores idle.
        if graph.plan.follows_detail and len(mesh.faces) <= _MOST_FACES_INDEXED_EARLY:
            graph.high_poly().start()
        if graph.plan.maps:
            expect_bake(
                lambda: graph.high_poly().for_baking,
                len(mesh.faces),
                size=graph.texture_size,
                maps=graph.plan.maps,
                device=graph.options.device,
                occlusion_rays=graph.options.occlusion_rays,
            )
        reduce = (
            functools.partial(simplify_mirrored, symmetry)
            if symmetry
            else functools.partial(simplify, worst_in_motion=_in_motion(graph))
        )
        with graph.stages.running("simplify"):
            start = clustered(mesh) if graph.is_preview else mesh
            reduce = functools.partial(reduce, start, triangles=ceiling, draft=graph.is_preview, guide=_guide(graph))
            reduced = reduce(max_error=graph.max_error)
            if symmetry and graph.max_error:
                reduced = _mirrored_within_bound(graph, symmetry, reduced, reduce)
            if not _allows_proxies(graph) or graph.max_error or ceiling is None:
                return Shape(reduced)
            return collapsed_or_proxy(reduced, ceiling, graph.high_poly().proxies)

    return graph.pull("simplify", (graph.source_key, ceiling, graph.max_error, symmetry), compute, ("simplify",))


def on_own_uvs(graph: Graph) -> Keyed[Mesh]:
    mesh, ceiling = graph.source.mesh, graph.plan.ceiling
    if graph.plan.keeps_triangles:
        return Keyed(graph.source_key, mesh)

    def compute() -> Mesh:
        with graph.stages.running("simplify"):
            return simplify_keeping_uvs(
                mesh, triangles=ceiling, max_error=graph.max_error, guide=graph.guide, worst_in_motion=_in_motion(graph)
            )

    return graph.pull("simplify", (graph.source_key, ceiling, graph.max_error, "own UVs"), compute, ("simplify",))


@dataclass(frozen=True)
class Levels:
    made: list[Level]  # each with its distance from the source
    shortfall: str | None  # why there are fewer than were asked for


def all_levels(graph: Graph, shape: Keyed[Mesh], finest: Keyed[Mesh], kind: str) -> Keyed[Levels]:
    options, goals = graph.options, graph.goals
    wanted = level_count(options)

    def compute() -> Levels:
        measure, proxies = graph.high_poly().distance_to, graph.high_poly().proxies
        with graph.stages.running("levels"):
            first = Level(finest.value, measure(finest.value), kind=kind, goal=goals[0] if goals else None)
            reducer = Reducer(
                first, measure, graph.symmetry, _guide(graph), options.bake_lods, options.keep_uvs, carried_sets(graph)
            )
            levels = [first]
            if goals[1:]:
                levels += bounded_levels(replace(reducer, bounds_worst=True), goals[1:], _checks(graph, shape))
            bounded, triangles = len(levels), len(levels[-1].mesh.faces)
            budgets = lower_budgets(options, max(len(goals), 1), triangles)
            listed = len(set(budgets).intersection((options.triangles or ())[1:]))
            levels += lower_levels(reducer, budgets, listed=listed)
            if _allows_proxies(graph):
                levels = with_proxies(levels, budgets[: len(levels) - bounded], proxies)
            elif graph.symmetry:
                levels = measured_from_finest(levels)
        if len(levels) < bounded + len(budgets):
            cause = "the locks allow no further halving"
        elif bounded < len(goals):
            cause = "the others would save no triangles within their error bounds"
        else:
            cause = f"LOD{bounded - 1} has only {triangles:,} triangle{'s' * (triangles > 1)}"
        shortfall = warning("ignored", f"Made {len(levels)} of {wanted} levels: {cause}.")
        return Levels(levels, shortfall if len(levels) < wanted else None)

    rig_budgets = goals[1:] and (options.bones, options.influences)
    rules = wanted, (options.triangles or ())[1:], goals, rig_budgets, options.bake_lods, options.keep_uvs
    return graph.pull("levels", (finest.key, *rules), compute, ("levels",))


def _checks(graph: Graph, shape: Keyed[Mesh]) -> Callable[[int], list[Nearness]]:
    """Of a level: its distance from the source as it will be skinned, then with every bone, and then from LOD0."""
    source, finest = Nearness.to(graph.source.mesh, graph.high_poly().bvh), Nearness.to(shape.value)

    def in_motion(level: int | None) -> Nearness:
        def worst(mesh: Mesh) -> float:
            return worst_in_motion(graph, *in_own_pieces(graph, shape, [mesh]), level=level)

        return replace(source, worst_in_motion=worst)

    def of_level(level: int) -> list[Nearness]:
        return [in_motion(level), in_motion(None), finest] if graph.poses else [source, finest]

    return of_level


def _mirrored_within_bound(graph: Graph, symmetry: Symmetry, reduced: Mesh, reduce: Callable[..., Mesh]) -> Mesh:
    """The half was measured against its own side, at rest. The whole may need it to keep nearer than that."""
    source, bvh, bound = graph.source.mesh, graph.high_poly().bvh, graph.max_error
    assert bound is not None
    if symmetry.max_distance >= bound:
        return reduced

    def worst(mesh: Mesh) -> float:
        return worst_in_motion(graph, in_partner_parts(mesh, partner_parts(symmetry, mesh, bvh, source.part_ids)))

    nearness = replace(Nearness.to(source, bvh), worst_in_motion=worst if graph.deforms else None)
    ceiling = graph.plan.ceiling or math.inf
    tighter = (reduce(max_error=share * bound) for share in _TIGHTER_SHARES)
    for mesh in itertools.chain([reduced], tighter):
        if nearness.holds(mesh, bound):
            return mesh
        if len(mesh.faces) >= _AT_CEILING * ceiling:
            break
    return reduced


def in_own_pieces(graph: Graph, shape: Keyed[Mesh], meshes: list[Mesh]) -> list[Mesh]:
    """With each mirrored half in the piece that it stands for."""
    symmetry, parts = graph.symmetry, graph.source.mesh.part_ids
    if symmetry is None or len(graph.source.pieces) == 1:
        return meshes
    partners = graph.pull(
        "partners", (shape.key,), lambda: partner_parts(symmetry, shape.value, graph.high_poly().bvh, parts)
    )
    return [in_partner_parts(mesh, partners.value) for mesh in meshes]


def locked_points(graph: Graph) -> F64_2D:
    def compute() -> F64_2D:
        scene, layout = graph.model.read(up=graph.options.up, unit=graph.options.unit), graph.source.layout
        points = graph.source.mesh.positions[graph.guide.locked]
        return unrounded(points, scene, layout.frame.working_from_scene @ layout.scene_from_roots)

    return graph.pull("locks", (graph.source_key,), compute).value


def collision_of(graph: Graph, shape: Keyed[Mesh]) -> Collision | None:
    wanted = graph.options.collision
    if wanted is None or graph.is_preview:
        return None

    def compute() -> Collision:
        with graph.stages.running("collision"):
            return collision_shapes(shape.value, wanted)

    return graph.pull("collision", (shape.key, wanted), compute, ("collision",)).value


def _in_motion(graph: Graph) -> Callable[[Mesh], float] | None:
    return functools.partial(worst_in_motion, graph) if graph.deforms else None


def _guide(graph: Graph) -> Guide:
    return graph.guide.mirrored(graph.symmetry.axis, graph.symmetry.offset) if graph.symmetry else graph.guide


def _allows_proxies(graph: Graph) -> bool:
    """A proxy has none of the source's vertices or UVs, and would fuse a limb to what it rests on."""
    return not (
        graph.is_preview or graph.plan.mirror or graph.options.keep_uvs or graph.guide.has_locks or graph.deforms
    )
