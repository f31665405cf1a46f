"""Finds the fewest triangles whose measured distance from the source stays within a bound."""

import bisect
import math
from collections.abc import Callable

import numpy as np

from polykiln.compiler.simplify.descent import REFERENCE_FACTOR
from polykiln.compiler.simplify.guide import Guide
from polykiln.compiler.simplify.locks import LocksForbidError
from polykiln.compiler.simplify.reduction import Reduction
from polykiln.compiler.simplify.samples import sample_surface
from polykiln.core.arrays import F32_2D
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.compact import drop_unused_vertices

# The worst point may lie between those that are measured.
MARGIN = 0.97
# Fitted attempts, which narrow a range of four to one down to 9%.
ATTEMPTS = 4
_SAMPLES = 200_000


class Nearness:
    """Tests whether other surfaces stay near one, measured both ways."""

    def __init__(self, mesh: Mesh, bvh: Bvh | None = None) -> None:
        self._vertices, self._bvh = mesh.positions, bvh or build_bvh(mesh.positions, mesh.faces)
        self._points = sample_surface(mesh, per_face=0, by_area=_SAMPLES).points

    def holds(self, result: Mesh, max_error: float, worst_in_motion: Callable[[Mesh], float] | None = None) -> bool:
        bvh, bound = build_bvh(result.positions, result.faces), MARGIN * max_error
        return (
            _all_within(bvh, self._vertices[::64], bound)  # most failures show here, cheaply
            and _all_within(self._bvh, result.positions, bound)
            and _all_within(self._bvh, sample_surface(result, per_face=2, by_area=_SAMPLES).points, bound)
            and _all_within(bvh, self._points, bound)
            and _all_within(bvh, self._vertices, bound)
            and (worst_in_motion is None or worst_in_motion(result) <= bound)
        )


def reduce_to_error(
    mesh: Mesh,
    max_error: float,
    guide: Guide,
    reduce: Callable[[Mesh, int], Mesh] | None,
    worst_in_motion: Callable[[Mesh], float] | None = None,
    *,
    is_bare: bool = True,
) -> Mesh:
    """Gives `mesh` itself if no reduction is near enough. Without `reduce`, a draft.

    Unless the result `is_bare`, only `mesh` and what `reduce` makes of it will do.
    """
    nearness = Nearness(mesh)

    def holds(result: Mesh) -> bool:
        return nearness.holds(result, max_error, worst_in_motion)

    ladder = _halvings(mesh, guide)
    best = ladder[bisect.bisect_left(ladder, True, hi=len(ladder) - 1, key=holds)]
    base = next((rung for rung in ladder if len(rung.faces) >= REFERENCE_FACTOR * len(best.faces)), mesh)
    too_few = len(best.faces) / 4
    if reduce is None:
        return best

    def attempt(count: int) -> Mesh | None:
        try:
            result = reduce(base, count)
        except LocksForbidError:
            return None
        return result if holds(result) else None

    if not is_bare:  # seams cost triangles, so the bare count is only where the search starts
        count, base, best = len(best.faces), mesh, mesh
        while count < len(mesh.faces) and (best := attempt(count) or mesh) is mesh:
            too_few, count = count, 2 * count
    for _ in range(ATTEMPTS):
        count = max(round(math.sqrt(too_few * len(best.faces))), 1)
        result = attempt(count)
        best, too_few = (result, too_few) if result else (best, count)
    return best


def _halvings(mesh: Mesh, guide: Guide) -> list[Mesh]:
    """Coarsest first, and `mesh` last."""
    reduction, ladder = Reduction(mesh, guide.steering(mesh), least_area=1.0), [mesh]
    while reduction.face_count >= 8 and reduction.reduce(reduction.face_count // 2, share=0.3):
        ladder.append(guide.within_bounds(drop_unused_vertices(reduction.mesh())))
    return ladder[::-1]


def _all_within(bvh: Bvh, points: F32_2D, bound: float) -> bool:
    return bool(np.all(closest_points(bvh, points, bound, near_enough=bound).faces >= 0))
