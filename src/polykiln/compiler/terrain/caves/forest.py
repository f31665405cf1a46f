"""Which blocks a cave has: the finest along its hollows, and elsewhere only what the ground's own shape needs."""

import numpy as np

from polykiln.compiler.terrain.caves.rock import Rock, too_large
from polykiln.core.arrays import BOOL_1D, I32_2D, Array
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.terrain.caves.blocks import BLOCK_VOXELS, children_of, in_order, keys_of, split_first

MOST_BLOCKS = 60_000
# In the finest voxels: how far the open ground's triangles may stray from it.
_GROUND_ERROR = 1 / 8


def forest_of(rock: Rock) -> tuple[I32_2D, I32_2D]:
    """All its blocks, and those of them that are split."""
    top_level = rock.site.top_level
    counts = -(-rock.extent // (BLOCK_VOXELS << top_level))
    _check_count(rock, counts.prod())
    roots = blocks = np.insert(np.indices(counts).reshape(3, -1).T, 0, top_level, axis=1)
    split, count = [], len(roots)
    for _ in range(top_level):
        split.append(blocks[_need_splitting(rock, blocks)])
        blocks = _within(rock, children_of(split[-1]))
        _check_count(rock, count := count + len(blocks))
    for finer in range(top_level - 1, 0, -1):
        balancing = _within(rock, split_first(split[finer]).reshape(-1, 4))
        split[finer - 1] = in_order(np.concatenate([split[finer - 1], balancing]))
    every_split = in_order(np.concatenate(split))
    blocks = in_order(np.concatenate([roots, _within(rock, children_of(every_split))]))
    _check_count(rock, len(blocks))
    return blocks, every_split


def _check_count(rock: Rock, count: int) -> None:
    if count > MOST_BLOCKS:
        raise too_large(rock.site, f"needs more than {MOST_BLOCKS:,} blocks of voxels")


def _within(rock: Rock, blocks: Array) -> Array:
    lows = blocks[:, 1:].astype(np.int64) * BLOCK_VOXELS << blocks[:, :1]
    return np.asarray(blocks[((lows >= 0) & (lows < rock.extent)).all(axis=1)])


def _need_splitting(rock: Rock, blocks: Array) -> BOOL_1D:
    """They are of one level."""

    def judge(span: tuple[int, int]) -> Array:
        some = blocks[slice(*span)]
        level, side = some[0, 0], BLOCK_VOXELS << some[0, 0]
        # By its eight parts, whose balls hold it far more tightly than its own.
        centers, radius = (
            rock.metres((children_of(some)[:, 1:] + 0.5) * side / 2),
            np.linalg.norm(rock.voxel) * side / 4,
        )
        is_near = (rock.clearances(centers, 2 * float(radius)) < radius).reshape(-1, 8).any(axis=1)
        return np.asarray(is_near | _is_ground_curved(rock, some) if level > 1 else is_near)

    return np.concatenate([np.zeros(0, np.bool_), *parallel_map(judge, ranges(len(blocks), 256))])


def _is_ground_curved(rock: Rock, blocks: Array) -> Array:
    # Blocks that stand on each other share their ground.
    _, firsts, columns = np.unique(keys_of(blocks * [1, 1, 0, 1]), return_index=True, return_inverse=True)
    x, _, z = rock.samples_of(blocks[firsts], 2)
    heights = rock.ground(x, z)[:, :, 0]
    corners, middles = heights[:, ::2, ::2], heights[:, 1::2, 1::2]
    strays = (
        heights[:, 1::2, ::2] - (corners[:, 1:] + corners[:, :-1]) / 2,
        heights[:, ::2, 1::2] - (corners[:, :, 1:] + corners[:, :, :-1]) / 2,
        middles - (corners[:, 1:, 1:] + corners[:, :-1, :-1]) / 2,
        middles - (corners[:, 1:, :-1] + corners[:, :-1, 1:]) / 2,
    )
    errors = np.max([np.abs(each).max(axis=(1, 2)) for each in strays], axis=0)
    lows, highs = heights.min(axis=(1, 2)) - errors, heights.max(axis=(1, 2)) + errors
    bottoms, roofs = (rock.metres(BLOCK_VOXELS * (blocks[:, 1:] + end) << blocks[:, :1])[:, 1] for end in (0, 1))
    return np.asarray(
        (lows[columns] < roofs) & (highs[columns] > bottoms) & (errors[columns] > _GROUND_ERROR * rock.site.voxel)
    )
