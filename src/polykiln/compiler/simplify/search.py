"""Searches for the fewest triangles that pass a test, where fewer fail more often, but not always."""

import math
from collections.abc import Callable

from polykiln.compiler.simplify.guide import Guide
from polykiln.compiler.simplify.locks import LocksForbidError
from polykiln.compiler.simplify.nearness import Nearness
from polykiln.core.mesh import Mesh

# The search ends when a count that passes is this near to one that fails.
_NEAR_ENOUGH = 1.08
# The worst point is partly luck, so this share of the best count is tried before a failure is believed.
_SECOND_CHANCE = 0.8
_TRIES_AT_A_COUNT = 3


class Attempts:
    """Reduces to a count, and where that strays in a few places, again with more care for those.

    Quadrics measure a mean, so they give up a thin spike long before its length allows. What mended one count is kept
    for the next.
    """

    def __init__(
        self, reduce: Callable[[int, Guide], Mesh | None], guide: Guide, nearness: Nearness, max_error: float
    ) -> None:
        self._reduce, self._guide, self._nearness, self._max_error = reduce, guide, nearness, max_error

    def __call__(self, count: int) -> Mesh | None:
        guide = self._guide
        for tries_left in reversed(range(_TRIES_AT_A_COUNT)):
            try:
                mesh = self._reduce(count, guide)
            except LocksForbidError:
                break
            if mesh and self._nearness.holds(mesh, self._max_error):
                self._guide = guide
                return mesh
            if not (mesh and tries_left) or (spots := self._nearness.sore_spots(mesh, self._max_error)) is None:
                break
            guide = guide.minding(spots, self._max_error)
        return None


def fewest(attempt: Callable[[int], Mesh | None], least: int, most: int) -> Mesh | None:
    """`attempt` gives a mesh of at most so many triangles, or None if that fails."""
    best, too_few, enough = None, least - 1, most + 1
    failed: set[int] = set()

    def passes(count: int) -> bool:
        nonlocal best, enough
        if count not in failed and (result := attempt(count)):
            best, enough = result, min(count, len(result.faces))
            return True
        failed.add(count)
        return False

    while True:
        while enough > max(too_few + 1, _NEAR_ENOUGH * too_few):
            # Levels are seldom more than a few halvings apart, so no step goes further than two.
            count = max(round(math.sqrt(too_few * enough)), enough // 4, too_few + 1)
            too_few = too_few if passes(count := min(count, enough - 1)) else count
        if not (least <= (count := int(_SECOND_CHANCE * enough)) <= most and passes(count)):
            break
        too_few = max((count for count in failed if count < enough), default=least - 1)
    return best if best or most < least or most in failed else attempt(most)
