"""Which voids hang together, found block by block so that no void is too large."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, I32_2D, Array
from polykiln.core.kernels import kernel
from polykiln.core.parallel import parallel_map
from polykiln.core.terrain import Raster, Window
from polykiln.geometry.union_find import lowest_connected

BLOCK = 512
Block = tuple[int, int]


class Regions(NamedTuple):
    """Voids that touch, if only at a corner, are one region. Region 0 is the data."""

    labels: Array  # of each sample of the block, and of the row and the column after it
    rims: F32_2D  # for each region, the least and the greatest height beside it
    reaches_border: Array


class _Seams(NamedTuple):
    """What a block knows of the regions at its sides."""

    labels: Array
    sides: list[Array]  # the top, the bottom, the left and the right, as places in `labels`
    rims: F32_2D
    reaches_border: Array


def window_of(block: Block, shape: tuple[int, int], before: int = 0, after: int = 0) -> Window:
    top, left = (max(at * BLOCK - before, 0) for at in block)
    bottom, right = (min((at + 1) * BLOCK + after, side) for at, side in zip(block, shape, strict=True))
    return Window(top, left, bottom - top, right - left)


class VoidRegions:
    def __init__(self, heights: Raster, blocks: list[Block]) -> None:
        """`blocks` are all that have a void, or one in the row or the column after them."""
        self._heights = heights
        self._seams = _joined(dict(zip(blocks, parallel_map(self._seams_of, blocks), strict=True)))

    def of(self, block: Block) -> Regions:
        regions, seams = self._alone(block), self._seams[block]
        regions.rims[seams.labels], regions.reaches_border[seams.labels] = seams.rims, seams.reaches_border
        return regions

    def _alone(self, block: Block) -> Regions:
        from scipy.ndimage import label

        window, (rows, columns) = window_of(block, self._heights.shape, after=1), self._heights.shape
        heights = np.ascontiguousarray(self._heights.read(window), np.float32)
        labels, count = label(~np.isfinite(heights), np.ones((3, 3), bool))
        rims = np.tile(np.array([np.inf, -np.inf], np.float32), (count + 1, 1))
        _measure_rims(heights, labels, rims)
        reaches_border = np.zeros(count + 1, bool)
        ends = block[0] == 0, window.row + window.rows == rows, block[1] == 0, window.column + window.columns == columns
        for side, is_border in zip(_sides(labels), ends, strict=True):
            reaches_border[side[side > 0]] |= is_border
        return Regions(labels, rims, reaches_border)

    def _seams_of(self, block: Block) -> _Seams:
        regions = self._alone(block)
        labels = np.unique(np.concatenate(sides := _sides(regions.labels)))
        places = [np.searchsorted(labels, side).astype(np.int16) for side in sides]
        return _Seams(labels, places, regions.rims[labels], regions.reaches_border[labels])


def _sides(labels: Array) -> list[Array]:
    return [labels[0], labels[-1], labels[:, 0], labels[:, -1]]


def _joined(seams: Mapping[Block, _Seams]) -> dict[Block, _Seams]:
    """Each region learns the rim and the reach of the whole. Neighbouring blocks share a row or a column."""
    ends = np.cumsum([len(each.labels) for each in seams.values()])
    firsts = dict(zip(seams, [0, *ends[:-1]], strict=True))
    links = [np.empty((0, 2), np.int32)]
    for (row, column), own in seams.items():
        for neighbour, side in (((row + 1, column), 1), ((row, column + 1), 3)):
            if neighbour in seams:
                pairs = np.column_stack([own.sides[side], seams[neighbour].sides[side - 1]]).astype(np.int32)
                pairs = pairs[(own.labels[pairs[:, 0]] > 0) & np.diff(pairs, axis=0, prepend=-1).any(axis=1)]
                links.append(pairs + np.array([firsts[row, column], firsts[neighbour]], np.int32))
    roots = lowest_connected(np.concatenate(links), int(ends[-1]))
    rims = np.concatenate([each.rims for each in seams.values()])
    reaches_border = np.concatenate([each.reaches_border for each in seams.values()])
    np.minimum.at(rims[:, 0], roots, rims[:, 0].copy())
    np.maximum.at(rims[:, 1], roots, rims[:, 1].copy())
    reaches_border[roots[reaches_border]] = True
    return {
        block: each._replace(rims=rims[own], reaches_border=reaches_border[own])
        for (block, each), own in zip(seams.items(), np.split(roots, ends[:-1]), strict=True)
    }


@kernel
def _measure_rims(heights: F32_2D, labels: I32_2D, rims: F32_2D) -> None:
    rows, columns = labels.shape
    for row in range(rows):
        for column in range(columns):
            region = labels[row, column]
            if region == 0:
                continue
            for down in range(max(row - 1, 0), min(row + 2, rows)):
                for across in range(max(column - 1, 0), min(column + 2, columns)):
                    if labels[down, across] == 0:
                        rims[region, 0] = min(rims[region, 0], heights[down, across])
                        rims[region, 1] = max(rims[region, 1], heights[down, across])
