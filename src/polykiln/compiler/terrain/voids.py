"""Heights where a map has none: a membrane stretched over each void, solved from coarse to fine, block by block."""

import itertools
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from polykiln.compiler.terrain.void_regions import BLOCK, Block, VoidRegions, window_of
from polykiln.core.arrays import F32_2D, I32_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import parallel_map
from polykiln.core.terrain import Raster, Window
from polykiln.formats.scratch_raster import NewRaster

# By level, and then as the last. What a coarse level leaves wrong no finer one mends, and its sweeps cost little.
_SWEEPS = (16, 32, 64)
_OVERSHOOT = (1.55, 1.72, 1.84)  # more would leave ripples after so many sweeps


class Filled(NamedTuple):
    heights: Raster  # finite everywhere
    holes: Raster | None  # whether the cell after each sample is left out
    counts: dict[str, int]  # of void samples: those "filled", and those left as "holes"


def fill_voids(heights: Raster, mode: Literal["auto", "fill", "hole"], new_raster: NewRaster) -> Filled:
    """With "auto", a void that reaches the map's border is a hole, and any other is filled."""
    shape = heights.shape
    every = list(itertools.product(range(-(-shape[0] // BLOCK)), range(-(-shape[1] // BLOCK))))
    is_whole = parallel_map(lambda block: np.isfinite(heights.read(window_of(block, shape, after=1))).all(), every)
    if not (blocks := [block for block, is_sound in zip(every, is_whole, strict=True) if not is_sound]):
        return Filled(heights, None, {"filled": 0, "holes": 0})
    regions, membrane = VoidRegions(heights, blocks), _membrane(heights, blocks, 0, new_raster)
    patches, holes = new_raster(shape, np.float32), new_raster(shape, bool)

    def fill(block: Block) -> tuple[int, int]:
        window, (labels, rims, reaches_border) = window_of(block, shape), regions.of(block)
        own = labels[: window.rows, : window.columns]
        rims[0] = 0
        # The membrane is not quite at rest, so it might stray from the range of its rim.
        patches.write(*window[:2], np.clip(membrane(block), rims[:, 0].take(own), rims[:, 1].take(own)))
        stays = reaches_border.take(labels) if mode == "auto" else (labels > 0) & (mode == "hole")
        left = np.count_nonzero(stays[: window.rows, : window.columns])
        if stays.any():
            stays[:-1] |= stays[1:]
            stays[:, :-1] |= stays[:, 1:]
            holes.write(*window[:2], stays[: window.rows, : window.columns])
        return int(np.count_nonzero(own) - left), int(left)

    filled, left = np.sum(parallel_map(fill, blocks), axis=0).tolist()
    return Filled(_patched(heights, patches.raster), holes.raster if left else None, {"filled": filled, "holes": left})


def _patched(heights: Raster, patches: Raster) -> Raster:
    def read(window: Window) -> Array:
        values = heights.read(window)
        is_known = np.isfinite(values)
        return values if is_known.all() else np.where(is_known, values, patches.read(window))

    return Raster(heights.shape, read)


def _membrane(heights: Raster, blocks: list[Block], level: int, new_raster: NewRaster) -> Callable[[Block], Array]:
    """A function that fills one of the `blocks`, which are those with voids."""
    if heights.shape == (1, 1):
        raise PolykilnError("the map holds no heights: every sample is void. Export it again.")
    coarse, coarse_blocks = _halved(heights, blocks, new_raster)
    if coarse_blocks:
        solve = _membrane(coarse, coarse_blocks, level + 1, new_raster)
        patches = new_raster(coarse.shape, np.float32)
        parallel_map(lambda block: patches.write(block[0] * BLOCK, block[1] * BLOCK, solve(block)), coarse_blocks)
        coarse = _patched(coarse, patches.raster)
    sweeps, overshoot = (each[min(level, len(each) - 1)] for each in (_SWEEPS, _OVERSHOOT))

    def fill(block: Block) -> Array:
        # A sweep reaches two samples, so with this margin a block gets exactly what the whole map would.
        margin = 2 * int(sweeps) + 2
        own, wide = window_of(block, heights.shape), window_of(block, heights.shape, margin, margin)
        values = np.array(heights.read(wide), np.float32, order="C")
        under = coarse.read(Window(wide.row // 2, wide.column // 2, (wide.rows + 1) // 2, (wide.columns + 1) // 2))
        runs = np.empty((wide.rows * (wide.columns + 1) // 2, 3), np.int32)
        _relax(values, runs[: _guess(np.ascontiguousarray(under), values, runs)], int(sweeps), overshoot)
        return values[own.row - wide.row :, own.column - wide.column :][: own.rows, : own.columns]

    return fill


def _halved(heights: Raster, blocks: list[Block], new_raster: NewRaster) -> tuple[Raster, list[Block]]:
    """Only round the voids, since the rest is never read. Also its own blocks with voids."""
    rows, columns = heights.shape
    coarse = new_raster(((rows + 1) // 2, (columns + 1) // 2), np.float32)
    near = {(row + down, column + across) for row, column in blocks for down in (-1, 0, 1) for across in (-1, 0, 1)}
    near_blocks = sorted(block for block in near if 0 <= block[0] * BLOCK < rows and 0 <= block[1] * BLOCK < columns)

    def halve(block: Block) -> bool:
        own, wide = window_of(block, heights.shape), window_of(block, heights.shape, 1, 1)
        means = np.empty(((own.rows + 1) // 2, (own.columns + 1) // 2), np.float32)
        values = np.ascontiguousarray(heights.read(wide), np.float32)
        _halve(values, own.row - wide.row, own.column - wide.column, means)
        coarse.write(own.row // 2, own.column // 2, means)
        return bool(np.isnan(means).any())

    has_voids = zip(near_blocks, parallel_map(halve, near_blocks), strict=True)
    return coarse.raster, sorted({(row // 2, column // 2) for (row, column), is_void in has_voids if is_void})


@kernel
def _halve(values: F32_2D, top: int, left: int, means: F32_2D) -> None:
    """Samples beside a void outweigh the rest, since only its rim should shape its filling."""
    rows, columns = values.shape
    for row in range(means.shape[0]):
        for column in range(means.shape[1]):
            total = weights = 0.0
            for down in range(top + 2 * row, min(top + 2 * row + 2, rows)):
                for across in range(left + 2 * column, min(left + 2 * column + 2, columns)):
                    if np.isfinite(values[down, across]):
                        weight = 1e-6 if np.isfinite(_around(values, down, across)) else 1.0
                        total, weights = total + weight * values[down, across], weights + weight
            means[row, column] = total / weights if weights > 0 else np.nan


@kernel
def _guess(coarse: F32_2D, values: F32_2D, runs: I32_2D) -> int:
    """Start each void from the coarser level, and list the voids as runs: a row, a first column and an end."""
    count = 0
    for row in range(values.shape[0]):
        near, far = coarse[row // 2], coarse[min(max(row // 2 + row % 2 * 2 - 1, 0), coarse.shape[0] - 1)]
        for column in range(values.shape[1]):
            if np.isfinite(values[row, column]):
                continue
            own, other = column // 2, min(max(column // 2 + column % 2 * 2 - 1, 0), coarse.shape[1] - 1)
            values[row, column] = (9.0 * near[own] + 3.0 * near[other] + 3.0 * far[own] + far[other]) / 16.0
            if count == 0 or runs[count - 1, 0] != row or runs[count - 1, 2] != column:
                runs[count, 0], runs[count, 1] = row, column
                count += 1
            runs[count - 1, 2] = column + 1
    return count


@kernel
def _relax(values: F32_2D, runs: I32_2D, sweeps: int, overshoot: float) -> None:
    """Successive over-relaxation, on the two colours of a chessboard in turn."""
    last, share = values.shape[1] - 1, np.float32(overshoot)
    for color in range(2 * sweeps):
        for run in range(len(runs)):
            row, first = runs[run, 0], runs[run, 1]
            above, own, below = values[max(row - 1, 0)], values[row], values[min(row + 1, len(values) - 1)]
            for column in range(first + (row + first + color) % 2, runs[run, 2], 2):
                at, before, after = np.uint64(column), np.uint64(max(column - 1, 0)), np.uint64(min(column + 1, last))
                mean = ((above[at] + below[at]) + (own[before] + own[after])) * np.float32(0.25)
                own[at] += share * (mean - own[at])


@inline
def _around(values: Array, row: int, column: int) -> float:
    above, below = values[max(row - 1, 0), column], values[min(row + 1, values.shape[0] - 1), column]
    return float(above + below + values[row, max(column - 1, 0)] + values[row, min(column + 1, values.shape[1] - 1)])
