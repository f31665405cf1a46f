"""Searches for the fewest triangles that pass a test, where fewer fail more often, but not always."""

import math
from collections.abc import Callable

from polykiln.core.mesh import Mesh

# The search ends when a count that passes is this near to one that fails.
_NEAR_ENOUGH = 1.05
# The worst point is partly luck, so these shares of the best count are tried before a failure is believed.
_SECOND_CHANCES = (0.72, 0.85)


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
        counts = [int(share * enough) for share in _SECOND_CHANCES]
        if not any(passes(count) for count in counts if count >= least):
            break
        too_few = max((count for count in failed if count < enough), default=least - 1)
    return best or attempt(most)
