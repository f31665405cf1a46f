"""Edges as single numbers, to sort and to look up."""

import numpy as np

from polykiln.core.arrays import Array


def edge_keys(first: Array, second: Array) -> Array:
    """A number for each pair of vertices, whichever comes first."""
    keys: Array = np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
    return keys
