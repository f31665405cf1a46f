"""Fewer influences on smooth weights, with no step where one bone takes another's place."""

import numpy as np

from polykiln.compiler.rig.budgets import NO_PARENT
from polykiln.core.arrays import F32_2D, I32_1D
from polykiln.core.mesh import Skin
from polykiln.core.parallel import ranges
from polykiln.geometry.skinning import strongest

_ROWS_AT_ONCE = 32_768
# Bones more joints apart than this are equally strange.
_FARTHEST_KIN = 8


def limited(skin: Skin, parents: I32_1D, influences: int) -> Skin:
    """Each weight loses as much as the first that is dropped has, and gives it to its nearest kin that stay.

    So on a skirt, the left shin's weight goes to the left thigh, and not to the right leg.
    `skin` has its strongest first, and is overwritten.
    """
    crowded = np.flatnonzero(skin.weights[:, influences : influences + 1])
    kinship = _kinship(parents)
    for span in ranges(len(crowded), _ROWS_AT_ONCE):
        rows = crowded[slice(*span)]
        own, before = skin.joints[rows], skin.weights[rows]
        # The tiny share serves a vertex whose weights are all equal.
        kept = before[:, :influences] - np.float32(1 - 1e-6) * before[:, influences, None]
        claims = np.sqrt(kept)[:, None] * kinship[own[:, :, None], own[:, None, :influences]]
        before[:, :influences] -= kept
        kept = kept + np.einsum("vi,vij->vj", before / claims.sum(axis=2), claims)
        ranked = strongest(own[:, :influences], kept, influences)
        skin.joints[rows, :influences], skin.weights[rows, :influences] = (
            np.pad(each, ((0, 0), (0, influences - each.shape[1]))) for each in (ranked.joints, ranked.weights)
        )
    return Skin(skin.joints[:, :influences].copy(), skin.weights[:, :influences].copy())


def _kinship(parents: I32_1D) -> F32_2D:
    """For each pair of bones; it falls steeply with the joints between them."""
    apart = np.full((len(parents), len(parents)), _FARTHEST_KIN, np.float32)
    np.fill_diagonal(apart, 0)
    children = np.flatnonzero(parents != NO_PARENT)
    for _ in range(_FARTHEST_KIN):
        apart[children] = np.minimum(apart[children], apart[parents[children]] + 1)
        apart = np.minimum(apart, apart.T)
    return np.asarray(np.maximum(apart, 0.5) ** -4)
