"""Operations on items that carry a label from 0 to count - 1."""

import numpy as np

from polykiln.core.arrays import BOOL_1D, I32_1D, I64_1D, Array
from polykiln.core.kernels import kernel


def group_starts(labels: Array, count: int) -> I64_1D:
    """Where each label's run starts once the items are sorted, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(np.bincount(labels, minlength=count))])


def renumbered(chosen: BOOL_1D) -> I32_1D:
    """0, 1, 2 and so on for the chosen labels, and -1 for the others."""
    return np.where(chosen, np.cumsum(chosen, dtype=np.int32) - 1, np.int32(-1))


def order_by(labels: Array, values: Array | None = None) -> I64_1D:
    """Sorts by label, then by value to within rounding, then by index: several times faster than `np.lexsort`."""
    index_bits = len(labels).bit_length()
    value_bits = min(62 - index_bits - int(labels.max(initial=0)).bit_length(), 52)
    keys = labels.astype(np.int64) << value_bits
    if values is not None and len(values) > 0:
        keys += ((values - values.min()) / (np.ptp(values) or 1.0) * (2**value_bits - 1)).astype(np.int64)
    order: I64_1D = np.sort(keys << index_bits | np.arange(len(labels))) & (2**index_bits - 1)
    return order


def disjoint_pairs(first: Array, second: Array, scores: Array, count: int) -> I64_1D:
    """Indices of pairs that share no label, taken greedily from the highest score down."""
    order = order_by(np.zeros_like(first), -scores)
    chosen = np.zeros(len(order), np.bool_)
    _choose(first[order].astype(np.int64), second[order].astype(np.int64), np.zeros(count, np.bool_), chosen)
    return order[chosen]


@kernel
def _choose(first: I64_1D, second: I64_1D, taken: BOOL_1D, chosen: BOOL_1D) -> None:
    for pair in range(len(first)):
        if not (taken[first[pair]] or taken[second[pair]]):
            taken[first[pair]] = taken[second[pair]] = chosen[pair] = True
