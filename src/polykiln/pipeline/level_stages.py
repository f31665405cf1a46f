"""The cached stage that makes the levels after LOD0."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from polykiln.compiler.simplify.nearness import Nearness
from polykiln.core.mesh import Mesh
from polykiln.core.warning_kinds import warning
from polykiln.pipeline.bounded_levels import bounded_levels
from polykiln.pipeline.dressing.lightmap import carried_sets
from polykiln.pipeline.graph import Graph, Keyed
from polykiln.pipeline.levels import (
    Level,
    Reducer,
    lower_levels,
    measured_from_finest,
    with_proxies,
)
from polykiln.pipeline.motion.stages import worst_in_motion
from polykiln.pipeline.plan import level_count, lower_budgets
from polykiln.pipeline.shape_stages import allows_proxies, guide_of, in_own_pieces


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
                first,
                measure,
                graph.symmetry,
                guide_of(graph),
                options.bake_lods,
                options.keep_uvs,
                carried_sets(graph),
            )
            levels = [first]
            if goals[1:]:
                levels += bounded_levels(replace(reducer, bounds_worst=True), goals[1:], _checks(graph, shape))
            bounded, triangles = len(levels), len(levels[-1].mesh.faces)
            budgets = lower_budgets(options, max(len(goals), 1), triangles)
            listed = len(set(budgets).intersection((options.triangles or ())[1:]))
            levels += lower_levels(reducer, budgets, listed=listed)
            if allows_proxies(graph):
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
