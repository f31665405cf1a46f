"""How much work a field may make. A small sample of the work foretells it, so that too much is refused at once."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import I64_1D, Array
from polykiln.core.errors import PolykilnError

_MOST_PICKS, _LEAST_PICKS, _ITEMS_PER_PICK = 512, 32, 16
# In standard errors. What is nearer to a limit than this is begun, and counted.
_DOUBT = 5.0


class Limit(NamedTuple):
    most: int
    noun: str

    def check(self, total: float) -> None:
        if total > self.most:
            raise PolykilnError(
                f"the field is too intricate to mesh this finely: it needs over {self.most:,} {self.noun}."
                " Lower its resolution, or use less noise or narrower blends."
            )

    def foresee(self, picked: Array, count: int) -> None:
        """From what each of the `picks` out of `count` items came to."""
        if len(picked):
            spread = max(picked.std(), picked.mean() / 2)  # picks may all be alike by chance
            self.check(count * (picked.mean() - _DOUBT * spread / np.sqrt(len(picked))))


CELLS = Limit(25_000_000, "cells")
BRICKS = Limit(1_000_000, "bricks")
STEPS = Limit(100_000_000, "steps in its bricks")


def picks(count: int) -> I64_1D:
    """The same ones every time, and none where there are too few to tell anything."""
    wanted = min(count // _ITEMS_PER_PICK, _MOST_PICKS)
    return np.sort(np.random.default_rng(0).choice(count, wanted if wanted >= _LEAST_PICKS else 0, replace=False))
