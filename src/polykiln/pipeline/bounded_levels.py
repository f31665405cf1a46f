"""Lower levels that are given by their error: each has the fewest triangles that measure within its bound."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace

from polykiln.compiler.simplify import LocksForbidError
from polykiln.compiler.simplify.search import fewest
from polykiln.core.mesh import Mesh
from polykiln.pipeline.levels import ASKED_FOR, TOLERATED_ERROR_RATIO, Level, Reducer
from polykiln.pipeline.options.levels import MIN_TRIANGLES
from polykiln.pipeline.plan import Goal

# Whether a mesh is within a bound.
Check = Callable[[Mesh, float], bool]

_SEAMS_COST_TRIANGLES = "LOD0's seams would multiply its triangles"
_SEAMS_BREAK_BOUND = "LOD0's seams would hold it above its error bound"


def bounded_levels(reducer: Reducer, goals: Sequence[Goal], checks_of: Callable[[int], Sequence[Check]]) -> list[Level]:
    """A goal that would save no triangle gets no level.

    `checks_of` gives a level's checks, strictest first. No level betters LOD0, so the first that LOD0 passes counts.
    """
    levels = [reducer.finest]
    for goal in goals:
        most, checks = len(levels[-1].mesh.faces) - 1, checks_of(len(levels))
        ceiling = goal.triangles if goal.triangles and goal.triangles <= most else None
        # The last check is of the distance from LOD0, which is no reason to stay under a ceiling that was given.
        check = next(
            (each for each in checks[: -1 if ceiling else None] if each(reducer.finest.mesh, goal.error)), None
        )
        level = check and _within(reducer, check, goal.error, ceiling or most, must_be_made=ceiling is not None)
        if level is None and ceiling:
            (level,) = reducer.to_counts([ceiling])
        if level:
            levels.append(replace(level, goal=goal))
    return levels[1:]


def _within(reducer: Reducer, check: Check, bound: float, most: int, *, must_be_made: bool) -> Level | None:
    def attempts(reduce: Callable[[int], Mesh | None]) -> Callable[[int], Mesh | None]:
        def attempt(count: int) -> Mesh | None:
            with contextlib.suppress(LocksForbidError):
                if count >= MIN_TRIANGLES and (mesh := reduce(count)) and check(mesh, bound):
                    return mesh
            return None

        return attempt

    def level(mesh: Mesh | None, free_because: str | None = None) -> Level | None:
        return Level(mesh, reducer.measure(mesh), free_because) if mesh else None

    freely, on_uvs = attempts(reducer.freely), attempts(lambda count: next(reducer.on_uvs([count])))
    if reducer.all_free:
        return level(fewest(freely, MIN_TRIANGLES, most), ASKED_FOR)
    kept = fewest(on_uvs, MIN_TRIANGLES, most)
    if reducer.keep_uvs:
        return level(kept)
    if kept is None and must_be_made:
        return level(fewest(freely, MIN_TRIANGLES, most), _SEAMS_BREAK_BOUND)
    # Maps of its own are worth as large a ratio of triangles as of error.
    if free := freely(int((len(kept.faces) if kept else most) / TOLERATED_ERROR_RATIO)):
        return level(fewest(freely, MIN_TRIANGLES, len(free.faces) - 1) or free, _SEAMS_COST_TRIANGLES)
    return level(kept)
