"""When a page that is in GPU memory may be used, and how far it is held to its parents' form."""

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, I32_1D
from polykiln.core.kernels import kernel
from polykiln.runtime.streaming.stock import ABSENT, Stock

# That a page takes to ease in, if it is only just late. One twice as late takes half as many, so that a teleport, which
# goes down the whole hierarchy, spends one frame on most levels.
_EASING_FRAMES = 6


class Arrivals:
    def __init__(self, stock: Stock) -> None:
        self.usable = self._addresses = np.zeros(0, np.int32)  # each page's address, if it may be used
        self.holds, self.is_changing = np.zeros(0, np.float32), False
        self.restock(stock)

    def restock(self, stock: Stock) -> None:
        """With the pages that it had, and more after them."""
        self._stock, more = stock, (0, len(stock.sizes) - len(self.usable))
        self.usable, self._addresses = (
            np.pad(it, more, constant_values=ABSENT) for it in (self.usable, self._addresses)
        )
        self.holds = np.pad(self.holds, more)

    def receive(self, addresses: I32_1D) -> None:
        self._addresses, self.is_changing = addresses, True

    def advance(self, urgency: F32_1D, coarsening: float) -> None:
        """By one frame."""
        family = self._stock.parent_starts, self._stock.parents, self._stock.is_pinned
        self.is_changing = _advance(self._addresses, *family, urgency, coarsening, self.usable, self.holds) > 0

    def finish(self) -> bool:
        """Returns whether there was anything to finish."""
        was_changing, self.is_changing = self.is_changing, False
        self.usable[:], self.holds[:] = self._addresses, 0
        return was_changing


@kernel
def _advance(
    addresses: I32_1D,
    starts: I32_1D,
    parents: I32_1D,
    is_pinned: BOOL_1D,
    urgency: F32_1D,
    coarsening: float,
    usable: I32_1D,
    holds: F32_1D,
) -> int:
    """Returns how many are still held. A page waits only for one that is."""
    held = 0
    for page in range(len(addresses)):
        if addresses[page] == ABSENT:
            usable[page], holds[page] = ABSENT, 0
        elif usable[page] != ABSENT:
            usable[page] = addresses[page]
            holds[page] = max(0, holds[page] - max(1.001, urgency[page] / coarsening) / _EASING_FRAMES)
        else:
            # Under a parent that is morphing, it would crack.
            is_waiting = False
            for at in range(starts[page], starts[page + 1]):
                is_waiting |= usable[parents[at]] == ABSENT or holds[parents[at]] > 0
            if not is_waiting:
                usable[page], holds[page] = addresses[page], urgency[page] >= coarsening and not is_pinned[page]
        held += holds[page] > 0
    return held
