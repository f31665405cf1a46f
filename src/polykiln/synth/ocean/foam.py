"""When crests break, and how long their foam lasts.

A surface's squeeze is one less its Jacobian, in deviations. Foam is the greatest squeeze of the recent past, less
what has faded since. Fading is linear, so only a fixed number of ticks count, however long the sea has run.
"""

import math
from statistics import NormalDist

from polykiln.synth.ocean.settings import Ocean

TICK_SECONDS, LASTING_TICKS = 3 / 16, 44
LEAST_SQUEEZE, FADE_PER_TICK = 0.7, 0.075
_NEVER = 1e-12
# Monahan's law would whiten the whole sea in a storm. With what lingers, this much already laces all of it.
_MOST_COVER = 0.11


def whitecap_cover(ocean: Ocean) -> float:
    """The share of the sea that is breaking, by Monahan's law."""
    return _MOST_COVER * math.tanh(ocean.foam * 3.84e-6 * ocean.wind_speed**3.41 / _MOST_COVER)


def breaking_squeeze(ocean: Ocean) -> float:
    """That which so much of the sea exceeds."""
    return -NormalDist().inv_cdf(max(whitecap_cover(ocean), _NEVER))
