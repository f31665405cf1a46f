"""A forest of octrees. A block is a row of its level and its place along X, Y and Z, counted in blocks of that level.

Level 0 is the finest. Blocks are kept in the order of their keys, which puts the coarsest first.
"""

import itertools

import numpy as np

from polykiln.core.arrays import I32_1D, I32_2D, I64_1D, Array

BLOCK_VOXELS = 8  # along each side
MOST_LEVELS, PLACE_BITS = 15, 16
ABSENT = -1

# A block's six faces and twelve edges. Each has the bit of its row in a block's `finer` mask, which says that finer
# blocks touch it there. Corners have none, since a finer block adds no sample to one.
FEATURES = np.array([each for each in itertools.product((-1, 0, 1), repeat=3) if 0 < np.count_nonzero(each) < 3])
# The bits that a split neighbour in each of those directions sets: a face's go with those of its edges.
FINER_BITS = (
    ((FEATURES[:, None] == FEATURES) | (FEATURES[:, None] == 0)).all(axis=2) @ (1 << np.arange(len(FEATURES)))
).astype(np.int32)
_OCTANTS = np.array(list(np.ndindex(2, 2, 2)))


def keys_of(blocks: Array) -> I64_1D:
    """Places may be as low as -1."""
    level, x, y, z = np.moveaxis(blocks.astype(np.int64), -1, 0)
    keys: Array = (((MOST_LEVELS - level << PLACE_BITS) + x + 1 << PLACE_BITS) + y + 1 << PLACE_BITS) + z + 1
    return keys


def in_order(blocks: Array) -> I32_2D:
    """And each only once."""
    return blocks[np.unique(keys_of(blocks), return_index=True)[1]].astype(np.int32)


def numbers_of(wanted: Array, blocks: I32_2D) -> Array:
    """Where each is among `blocks`, or `ABSENT`."""
    keys, wanted = np.append(keys_of(blocks), np.iinfo(np.int64).max), keys_of(wanted)
    found = np.searchsorted(keys, wanted)
    return np.where(keys[found] == wanted, found, ABSENT).astype(np.int32)


def children_of(blocks: Array) -> Array:
    return np.asarray(blocks[:, None] * [1, 2, 2, 2] + np.insert(_OCTANTS, 0, -1, axis=1)).reshape(-1, 4)


def parents_of(blocks: Array) -> Array:
    return np.column_stack([blocks[:, 0] + 1, blocks[:, 1:] >> 1])


def neighbours_of(blocks: Array) -> Array:
    """(block, feature, 4), at the same level."""
    return np.asarray(blocks[:, None] + np.insert(FEATURES, 0, 0, axis=1))


def split_first(blocks: Array) -> Array:
    """(block, 7, 4): what must be split before each may be, which is its parent and those of its neighbours.

    Blocks that share a face or an edge then differ by a level at most.
    """
    outward = np.column_stack([np.zeros(len(blocks), np.int32), 2 * (blocks[:, 1:] & 1) - 1])
    return np.asarray(parents_of(blocks)[:, None] + outward[:, None] * np.insert(_OCTANTS[:7], 0, 0, axis=1))


def finer_masks(blocks: I32_2D, split: I32_2D) -> I32_1D:
    is_split = numbers_of(neighbours_of(blocks), split) != ABSENT
    return np.asarray(np.bitwise_or.reduce(is_split * FINER_BITS, axis=1), np.int32)
