"""Finds the fewest triangles whose measured distance from the source stays within a bound."""

import bisect
from collections.abc import Callable
from dataclasses import replace

from polykiln.compiler.simplify.descent import REFERENCE_FACTOR
from polykiln.compiler.simplify.guide import Guide
from polykiln.compiler.simplify.nearness import Nearness
from polykiln.compiler.simplify.reduction import Reduction
from polykiln.compiler.simplify.search import Attempts, fewest
from polykiln.core.mesh import Mesh
from polykiln.geometry.compact import drop_unused_vertices

# Fitting and care seldom save more than this factor on plain halving.
_FURTHEST_BELOW = 4


def reduce_to_error(
    mesh: Mesh,
    max_error: float,
    ceiling: int | None,
    guide: Guide,
    reduce: Callable[[Mesh, int, Guide], Mesh] | None,
    worst_in_motion: Callable[[Mesh], float] | None = None,
    *,
    is_bare: bool = True,
) -> Mesh:
    """Gives more than `ceiling`, and perhaps `mesh` itself, if no reduction is near enough. Without `reduce`, a draft.

    Unless the result `is_bare`, only `mesh` and what `reduce` makes of it will do.
    """
    nearness, ladder = replace(Nearness.to(mesh), worst_in_motion=worst_in_motion), _halvings(mesh, guide)
    rung = bisect.bisect_left(ladder, True, hi=len(ladder) - 1, key=lambda each: nearness.holds(each, max_error))
    best, most = ladder[rung], min(len(mesh.faces) - 1, ceiling or len(mesh.faces))
    if reduce is None:
        return best
    base = next((each for each in ladder if is_bare and len(each.faces) >= REFERENCE_FACTOR * len(best.faces)), mesh)
    attempt = Attempts(lambda count, guide: reduce(base, count, guide), guide, nearness, max_error)
    # Where a few spikes hold the halvings back, far fewer triangles will do. Large attempts are the slow ones.
    hopeful = next((each for each in ladder[:rung] if not nearness.is_hopeless(each, max_error)), best)
    count = len(hopeful.faces)
    best, least = best if is_bare else mesh, count // _FURTHEST_BELOW
    while count < min(len(best.faces), most):
        if found := attempt(count):
            best = found
            break
        least, count = count + 1, 2 * count
    return fewest(attempt, max(least, 1), min(len(best.faces) - 1, most)) or best


def _halvings(mesh: Mesh, guide: Guide) -> list[Mesh]:
    """Coarsest first, and `mesh` last."""
    reduction, ladder = Reduction(mesh, guide.steering(mesh), least_area=1.0), [mesh]
    while reduction.face_count >= 8 and reduction.reduce(reduction.face_count // 2, share=0.3):
        ladder.append(guide.within_bounds(drop_unused_vertices(reduction.mesh())))
    return ladder[::-1]
