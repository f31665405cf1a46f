"""The smooth step, for arrays."""

import numpy as np

from polykiln.core.arrays import Array


def smoothstep(low: float, high: float, values: Array) -> Array:
    """From 0 at `low` to 1 at `high`, as in WGSL. `low` may be the greater."""
    share = np.clip((values - low) / (high - low), 0, 1)
    return np.asarray(share * share * (3 - 2 * share))
