"""Which blocks a camera sees, and so which patches."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, I32_1D, I32_2D
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.terrain.caves.blocks import ABSENT, BLOCK_VOXELS, FINER_BITS
from polykiln.geometry.terrain.caves.volume import PATCH_BITS, PATCH_END, PATCH_VALUES, Tree
from polykiln.geometry.vectors import Vector

# Dark blocks are hardly seen from outside. They count as farther, by this times the camera's distance from the cave.
_HIDDEN = 16.0


class Choice(NamedTuple):
    runs: I32_2D  # of triangles: where each starts and stops
    triangle_count: int  # with one for each edge of the border


def split_for(tree: Tree, camera: Vector | None, error_slope: float) -> BOOL_1D:
    """The blocks whose error is more than `error_slope` times their distance, and those that balance them.

    With no camera, all that can be split.
    """
    if camera is None:
        return tree.can_split
    is_split = np.zeros(len(tree.blocks), np.bool_)
    _split(tree, *camera, error_slope, _HIDDEN * distance_to_hollows(tree, camera), is_split)
    return is_split


def distance_to_hollows(tree: Tree, camera: Vector) -> float:
    """To the box round them."""
    lows, highs = tree.hollows.tolist()
    return math.hypot(*(max(low - at, at - high, 0.0) for low, at, high in zip(lows, camera, highs, strict=True)))


def choice_of(tree: Tree, is_split: BOOL_1D) -> Choice:
    runs = np.empty((len(tree.patches), 2), np.int32)
    runs = runs[: _drawn_runs(tree, is_split, FINER_BITS, runs)]
    return Choice(runs, int(runs[:, 1].sum() - runs[:, 0].sum()))


@inline
def _distance(tree: Tree, block: int, camera: Vector) -> float:
    squared = 0.0
    for axis in range(3):
        side = tree.frame[1, axis] * (BLOCK_VOXELS << tree.blocks[block, 0])
        low = tree.frame[0, axis] + side * tree.blocks[block, 1 + axis]
        squared += max(low - camera[axis], camera[axis] - low - side, 0.0) ** 2
    return math.sqrt(squared)


@kernel
def _split(tree: Tree, x: float, y: float, z: float, error_slope: float, hidden: float, is_split: BOOL_1D) -> None:
    for block in range(len(tree.split_first) - 1, -1, -1):
        if tree.can_split[block] and not is_split[block]:
            distance = _distance(tree, block, (x, y, z)) + hidden * tree.is_dark[block]
            is_split[block] = tree.errors[block] > error_slope * distance
        if is_split[block]:
            for coarser in tree.split_first[block]:
                if coarser != ABSENT:
                    is_split[coarser] = True


@kernel
def _drawn_runs(tree: Tree, is_split: BOOL_1D, finer_bits: I32_1D, runs: I32_2D) -> int:
    count = 0
    for block in range(len(tree.blocks)):
        parent = tree.parents[block]
        if is_split[block] or (parent != ABSENT and not is_split[parent]):
            continue
        finer = 0
        for feature in range(len(finer_bits) if block < len(tree.neighbours) else 0):
            neighbour = tree.neighbours[block, feature]
            if neighbour != ABSENT and is_split[neighbour]:
                finer |= finer_bits[feature]
        for patch in range(tree.patch_starts[block], tree.patch_starts[block + 1]):
            if finer & tree.patches[patch, PATCH_BITS] == tree.patches[patch, PATCH_VALUES]:
                runs[count, 0] = tree.patches[patch - 1, PATCH_END] if patch else 0
                runs[count, 1] = tree.patches[patch, PATCH_END]
                count += 1
    return count
