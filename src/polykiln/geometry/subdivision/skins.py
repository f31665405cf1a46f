"""Skin weights through a subdivision."""

from collections.abc import Callable

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D, I32_2D
from polykiln.core.kernels import kernel
from polykiln.core.mesh import Skin
from polykiln.core.parallel import run_ranges

# Smoothing spreads every joint, so even a cage that is bound rigidly needs what engines allow.
_LEAST_INFLUENCES = 4
_JOINTS_AT_ONCE = 8


def refined_skin(skin: Skin, refine: Callable[[F32_2D], F32_2D], vertex_count: int) -> Skin:
    """Each joint's weights are refined as positions are. The strongest are kept, and sum to one again."""
    shape = vertex_count, max(skin.joints.shape[1], _LEAST_INFLUENCES)
    joints, weights = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    vertices, slots = np.nonzero(skin.weights > 0)
    used, columns = np.unique(skin.joints[vertices, slots].astype(np.int32), return_inverse=True)
    for first in range(0, len(used), _JOINTS_AT_ONCE):
        some, is_in = used[first : first + _JOINTS_AT_ONCE], columns // _JOINTS_AT_ONCE == first // _JOINTS_AT_ONCE
        dense = np.zeros((len(skin.joints), len(some)), np.float32)
        np.add.at(dense, (vertices[is_in], columns[is_in] - first), skin.weights[vertices[is_in], slots[is_in]])
        run_ranges(_keep_strongest, vertex_count, refine(dense), some, joints, weights)
    totals = weights.sum(axis=1, keepdims=True)
    return Skin(joints, np.divide(weights, totals, out=weights, where=totals > 0))


@kernel
def _keep_strongest(start: int, stop: int, dense: F32_2D, names: I32_1D, joints: I32_2D, weights: F32_2D) -> None:
    for vertex in range(start, stop):
        for column in range(len(names)):
            weight, slot = dense[vertex, column], weights.shape[1] - 1
            if weight <= weights[vertex, slot]:
                continue
            while slot > 0 and weights[vertex, slot - 1] < weight:
                joints[vertex, slot], weights[vertex, slot] = joints[vertex, slot - 1], weights[vertex, slot - 1]
                slot -= 1
            joints[vertex, slot], weights[vertex, slot] = names[column], weight
