"""Places pages in one run of memory. Where no gap is wide enough, it slides neighbours together."""

import numpy as np

from polykiln.core.arrays import I32_1D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.runtime.streaming.stock import ABSENT


def place(addresses: I32_1D, sizes: I64_1D, room: int, newcomers: Array, most_moved: int) -> int:
    """Gives addresses to as many as it can, from the first on, and returns how many.

    If their sum fits, it stops short only when it has moved all the words that it may, and a later call gets further.
    """
    present = np.flatnonzero(addresses != ABSENT)
    order = np.concatenate([present[np.argsort(addresses[present])], newcomers])
    return _place(addresses, sizes, room, order, len(present), most_moved)


def place_in_slots(addresses: I32_1D, size: int, room: int, newcomers: Array) -> int:
    """Likewise where all are of one size, so that none need move."""
    is_free = np.ones(room // size + 1, np.bool_)
    is_free[addresses // size] = False  # the absent take the spare one at the end
    slots = is_free[:-1].nonzero()[0][: len(newcomers)]
    addresses[newcomers[: len(slots)]] = size * slots
    return len(slots)


@inline
def _start_of_gap(addresses: I32_1D, sizes: I64_1D, order: I64_1D, gap: int) -> int:
    """A gap has the number of the page that follows it."""
    return addresses[order[gap - 1]] + sizes[order[gap - 1]] if gap else 0


@inline
def _width(addresses: I32_1D, sizes: I64_1D, room: int, order: I64_1D, count: int, gap: int) -> int:
    return (addresses[order[gap]] if gap < count else room) - _start_of_gap(addresses, sizes, order, gap)


@kernel
def _place(addresses: I32_1D, sizes: I64_1D, room: int, order: I64_1D, present: int, most_moved: int) -> int:
    """`order` holds the pages that are present, by address, and then the newcomers."""
    moved = 0
    for count in range(present, len(order)):
        page = order[count]
        # The run of gaps with the fewest words between them, and of those the tightest.
        best_first, best_last, best_between, best_free = -1, -1, room + 1, 0
        first, free, between = 0, 0, 0
        for last in range(count + 1):
            free += _width(addresses, sizes, room, order, count, last)
            between += sizes[order[last - 1]] if last else 0
            while first < last and free - _width(addresses, sizes, room, order, count, first) >= sizes[page]:
                free -= _width(addresses, sizes, room, order, count, first)
                between -= sizes[order[first]]
                first += 1
            if free >= sizes[page] and (between < best_between or (between == best_between and free < best_free)):
                best_first, best_last, best_between, best_free = first, last, between, free
        if best_first < 0:
            return count - present
        for at in range(best_first, best_last):
            moved += sizes[order[at]]
            if moved > most_moved:
                return count - present
            addresses[order[at]] = _start_of_gap(addresses, sizes, order, at)
        addresses[page] = _start_of_gap(addresses, sizes, order, best_last)
        for at in range(count, best_last, -1):
            order[at] = order[at - 1]
        order[best_last] = page
    return len(order) - present
