"""Lower levels that are given by their error: each has the fewest triangles that measure within its bound."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from polykiln.compiler.simplify.nearness import Nearness
from polykiln.compiler.simplify.search import Attempts, fewest
from polykiln.core.mesh import Mesh
from polykiln.pipeline.levels import ASKED_FOR, TOLERATED_ERROR_RATIO, Level, Reducer
from polykiln.pipeline.options.levels import MIN_TRIANGLES
from polykiln.pipeline.plan import Goal

_SEAMS_COST_TRIANGLES = "LOD0's seams would multiply its triangles"
_SEAMS_BREAK_BOUND = "LOD0's seams would hold it above its error bound"


def bounded_levels(
    reducer: Reducer, goals: Sequence[Goal], checks_of: Callable[[int], Sequence[Nearness]]
) -> list[Level]:
    """A goal that would save no triangle gets no level.

    `checks_of` gives a level's checks, strictest first. No level betters LOD0, so the first that LOD0 passes counts.
    """
    levels = [reducer.finest]
    for goal in goals:
        most, checks = len(levels[-1].mesh.faces) - 1, checks_of(len(levels))
        ceiling = goal.triangles if goal.triangles and goal.triangles <= most else None
        # The last check is of the distance from LOD0, which is no reason to stay under a ceiling that was given.
        check = next(
            (each for each in checks[: -1 if ceiling else None] if each.holds(reducer.finest.mesh, goal.error)), None
        )
        level = _within(reducer, check, goal.error, ceiling or most, must_be_made=bool(ceiling)) if check else None
        if level is None and ceiling:
            (level,) = reducer.to_counts([ceiling])
        if level:
            levels.append(replace(level, goal=goal))
    return levels[1:]


def _within(reducer: Reducer, check: Nearness, bound: float, most: int, *, must_be_made: bool) -> Level | None:
    def attempts(reduce: Callable[[Reducer, int], Mesh | None]) -> Attempts:
        return Attempts(lambda count, guide: reduce(replace(reducer, guide=guide), count), reducer.guide, check, bound)

    def level(mesh: Mesh | None, free_because: str | None = None) -> Level | None:
        return Level(mesh, reducer.measure(mesh), free_because) if mesh else None

    freely, on_uvs = attempts(Reducer.freely), attempts(lambda guided, count: next(guided.on_uvs([count])))
    if reducer.all_free:
        return level(fewest(freely, MIN_TRIANGLES, most), ASKED_FOR)
    kept = fewest(on_uvs, MIN_TRIANGLES, most)
    if reducer.keep_uvs:
        return level(kept)
    if kept is None and must_be_made:
        return level(fewest(freely, MIN_TRIANGLES, most), _SEAMS_BREAK_BOUND)
    # Maps of its own are worth as large a ratio of triangles as of error.
    worthwhile = int((len(kept.faces) if kept else most) / TOLERATED_ERROR_RATIO)
    if worthwhile >= MIN_TRIANGLES and (free := freely(worthwhile)):
        return level(fewest(freely, MIN_TRIANGLES, len(free.faces) - 1) or free, _SEAMS_COST_TRIANGLES)
    return level(kept)
