"""The coarsening: a factor on the allowed error, which eases towards the least that keeps every budget."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from polykiln.core.arrays import Array

# Past this, work that coarsening has not shed is not geometry's.
MOST_FOR_WORK = 16.0
_MOST = 1e6
# A frame's step in its logarithm: a share of the way, within limits. A morph takes about 0.7, so nine frames or more.
_EASING, _LEAST_STEP, _MOST_STEP = 0.2, 0.01, 0.08
# Detail returns only once the work is this far under its limit.
_RELIEF = 0.8
_RESTS_PER_DOUBLING = 8
# Of the room, the active pages may fill the first share. Detail returns once they fill less than the second.
_FULLEST, ROOMY = 0.94, 0.85


class Band(NamedTuple):
    """Below `least` a budget is broken. Above `most`, it has room to spare."""

    least: float = 1.0
    most: float = 1.0


def band_for_work(share_of_limit: float, coarsening: float) -> Band:
    """From the work that was done at some coarsening. Triangles fall no faster than its square."""
    least = coarsening * math.sqrt(share_of_limit)
    return Band(min(least, MOST_FOR_WORK), min(least / math.sqrt(_RELIEF), MOST_FOR_WORK))


def band_for_room(urgency: Array, filled: Array, room: int) -> Band:
    """From pages in order of urgency, and the room that they have filled after each.

    Urgency does not depend on the coarsening, so this is no loop of feedback.
    """
    firsts_out = filled.searchsorted([_FULLEST * room, ROOMY * room], side="right")
    # Just above the first page that is left out.
    return Band(*(1.001 * float(urgency[at]) if at < len(urgency) else 0.0 for at in firsts_out))


def eased(coarsening: float, bands: Iterable[Band]) -> float:
    """One frame later."""
    least, most = _joined(bands)
    goal = min(max(coarsening, least), most)
    if abs(gap := math.log(goal / coarsening)) <= _LEAST_STEP:
        return goal
    return coarsening * math.exp(math.copysign(min(max(_EASING * abs(gap), _LEAST_STEP), _MOST_STEP), gap))


def at_rest(bands: Iterable[Band]) -> float:
    """In steps, so that it does not depend on small differences in what was drawn before."""
    return float(2 ** (math.ceil(math.log2(_joined(bands).least) * _RESTS_PER_DOUBLING) / _RESTS_PER_DOUBLING))


def _joined(bands: Iterable[Band]) -> Band:
    least = most = 1.0
    for band in bands:
        least, most = max(least, band.least), max(most, band.most)
    return Band(min(least, _MOST), min(most, _MOST))
