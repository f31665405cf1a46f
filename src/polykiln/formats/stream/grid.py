"""The grid that the positions of all levels lie on."""

import math

import numpy as np

from polykiln.core.arrays import Array

STEPS_TO_AN_EDGE = 32
# A model of long edges has few vertices, so precision costs it little, and its small details need it.
LONG_EDGE_SHARE = 2.0**-8
COARSEST_SHARE, COARSEST_SHARE_FOR_LONG_EDGES = 2.0**-16, 2.0**-21
FLOAT32_INTEGERS = 2.0**24
LEAST_EXPONENT = -120


def grid_step(box: Array, mean_edge_length: float) -> float:
    """A power of two. Every multiple of it inside `box`, the lowest corner and the highest, is a float32."""
    corners = np.asarray(box, np.float64)
    diagonal = math.dist(*corners)
    share = COARSEST_SHARE_FOR_LONG_EDGES if mean_edge_length > LONG_EDGE_SHARE * diagonal else COARSEST_SHARE
    wanted = min(mean_edge_length / STEPS_TO_AN_EDGE, share * diagonal)
    finest = max(float(np.abs(corners).max()) / FLOAT32_INTEGERS, 2.0**LEAST_EXPONENT)
    return 2.0 ** max(math.floor(math.log2(max(wanted, finest))), math.ceil(math.log2(finest)))
