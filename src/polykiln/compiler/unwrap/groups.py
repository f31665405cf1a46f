"""Operations on items that carry a label from 0 to count - 1."""

import numpy as np

from polykiln.core.arrays import BOOL_1D, I64_1D, Array
from polykiln.core.kernels import kernel


def group_starts(labels: Array, count: int) -> I64_1D:
    """Where each label's run starts once the items are sorted, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(np.bincount(labels, minlength=count))])


def group_sums(labels: Array, rows: Array, count: int) -> Array:
    return np.stack([np.bincount(labels, column, count) for column in rows.T], axis=1)


def disjoint_pairs(first: Array, second: Array, scores: Array, count: int) -> I64_1D:
    """Indices of pairs that share no label, taken greedily from the highest score down."""
    order = np.argsort(-scores, kind="stable")
    chosen = np.zeros(len(order), np.bool_)
    _choose(first[order].astype(np.int64), second[order].astype(np.int64), np.zeros(count, np.bool_), chosen)
    return order[chosen]


@kernel
def _choose(first: I64_1D, second: I64_1D, taken: BOOL_1D, chosen: BOOL_1D) -> None:
    for pair in range(len(first)):
        if not (taken[first[pair]] or taken[second[pair]]):
            taken[first[pair]] = taken[second[pair]] = chosen[pair] = True
