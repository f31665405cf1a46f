"""Where water runs. A flood rises from the outlets (Barnes et al. 2014), so it finds a way out of every pit."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, I64_1D, Array
from polykiln.core.kernels import inline, kernel

_DIAGONAL = math.sqrt(2)
# The flood rises in this many steps. Within one, it takes cells as it met them.
_STAGES = 1 << 16
_SILTING = 15.0  # a pit that filled at once would be a dead flat


class Drainage(NamedTuple):
    """Of a grid's cells, row after row."""

    order: I32_1D  # each comes after all that it drains to
    receivers: I32_1D  # where most of its water goes. An outlet is its own
    distances: F32_1D  # to its receiver
    areas: F32_1D  # in cells, of all that drains through it


def drainage_of(heights: Array, outlets: Array) -> Drainage:
    """`outlets` are (count, 2): rows and columns."""
    count, columns = heights.size, heights.shape[1]
    low, high = float(heights.min()), float(heights.max())
    stages = ((heights - low) * np.float32((_STAGES - 1) / max(high - low, 1e-9))).astype(np.int32).ravel()
    drainage = Drainage(*np.empty((2, count), np.int32), *np.ones((2, count), np.float32))
    ranks, (firsts, lasts) = np.empty(count, np.int32), np.full((2, _STAGES + 1), -1, np.int32)
    _flood(stages, columns, np.unique(outlets @ [columns, 1]), firsts, lasts, ranks, drainage)
    ranks[drainage.order] = np.arange(count, dtype=np.int32)
    _route(heights, ranks, np.empty(9, np.float32), drainage)
    return drainage


@kernel
def _flood(
    stages: I32_1D, columns: int, outlets: I64_1D, firsts: I32_1D, lasts: I32_1D, nexts: I32_1D, drainage: Drainage
) -> None:
    """Each cell's receiver is, for now, the one from which the flood reached it."""
    order, receivers, rows, count = drainage.order, drainage.receivers, len(stages) // columns, 0
    for cell in range(len(stages)):
        receivers[cell] = -1
    for cell in outlets:
        receivers[cell] = cell
        _queue(cell, stages[cell], firsts, lasts, nexts)
    for stage in range(len(firsts)):
        cell = firsts[stage]
        while cell >= 0:
            order[count] = cell
            count += 1
            row, column = cell // columns, cell % columns
            for down in range(max(row - 1, 0), min(row + 2, rows)):
                for other in range(down * columns + max(column - 1, 0), down * columns + min(column + 2, columns)):
                    if receivers[other] < 0:
                        receivers[other] = cell
                        _queue(other, max(stages[other], stage), firsts, lasts, nexts)
            cell = nexts[cell]


@inline
def _queue(cell: int, stage: int, firsts: Array, lasts: Array, nexts: Array) -> None:
    nexts[cell] = -1
    if firsts[stage] < 0:
        firsts[stage] = cell
    else:
        nexts[lasts[stage]] = cell
    lasts[stage] = cell


@kernel
def _route(heights: F32_2D, ranks: I32_1D, shares: F32_1D, drainage: Drainage) -> None:
    """Water spreads over all the ways down, mostly the steepest. One way alone would run in eight directions only."""
    rows, columns = heights.shape
    order, receivers, distances, areas = drainage
    for rank in range(len(order) - 1, -1, -1):
        cell = order[rank]
        row, column, receiver = cell // columns, cell % columns, np.int64(receivers[cell])
        if receiver == cell:
            continue
        total = steepest = np.float32(0.0)
        for way in range(9):
            down, across = row + way // 3 - 1, column + way % 3 - 1
            share = np.float32(0.0)
            if 0 <= down < rows and 0 <= across < columns and ranks[down * columns + across] < rank:
                drop = max(heights[row, column] - heights[down, across], np.float32(0.0))
                share = drop * drop * np.float32(1.0 if way % 2 else 0.5)
                share *= share
                if share > steepest:
                    steepest, receiver = share, down * columns + across
            shares[way] = share
            total += share
        receivers[cell] = receiver
        distances[cell] = 1.0 if abs(receiver - cell) == 1 or abs(receiver - cell) == columns else _DIAGONAL
        if total < 1e-30:
            areas[receiver] += areas[cell]
            continue
        each = areas[cell] / np.float64(total)
        for way in range(9):
            if shares[way] > 0.0:
                areas[cell + (way // 3 - 1) * columns + way % 3 - 1] += each * shares[way]


def channel_areas(drainage: Drainage) -> Array:
    """As its `areas`, if all water kept to one way down. Rivers are then lines, even on a plain."""
    areas = np.ones_like(drainage.areas)
    _gather(drainage, areas)
    return areas


@kernel
def _gather(drainage: Drainage, areas: F32_1D) -> None:
    for rank in range(len(areas) - 1, -1, -1):
        cell = drainage.order[rank]
        if drainage.receivers[cell] != cell:
            areas[drainage.receivers[cell]] += areas[cell]


def graded(drainage: Drainage, slopes: Array) -> Array:
    """The heights at which each cell has this slope down to its receiver, from outlets at 0."""
    heights = np.full(slopes.shape, np.nan, np.float32)
    _grade(drainage, np.ascontiguousarray(slopes, np.float32).ravel(), heights)
    return heights


@kernel
def _grade(drainage: Drainage, slopes: F32_1D, heights: F32_2D) -> None:
    """The way down may pass between the receiver and a cell beside it, or else every hill would be an octagon."""
    rows, columns = heights.shape
    for cell in drainage.order:
        receiver, slope = drainage.receivers[cell], slopes[cell]
        row, column = cell // columns, cell % columns
        down, across = receiver // columns - row, receiver % columns - column
        below = heights[row + down, column + across]
        height = below + slope * drainage.distances[cell] if receiver != cell else 0.0
        for turn in range(-1, 2, 2):
            other_row = row + min(max(down + turn * across, -1), 1)
            other_column = column + min(max(across - turn * down, -1), 1)
            if 0 <= other_row < rows and 0 <= other_column < columns:
                other = heights[other_row, other_column]  # NaN if it is yet to come
                side, corner = (below, other) if down * across == 0 else (other, below)
                if 0 < side - corner < slope / _DIAGONAL:
                    height = min(height, side + math.sqrt(slope * slope - (side - corner) ** 2))
        heights[row, column] = height


def incised(heights: Array, drainage: Drainage, powers: Array) -> Array:
    """An implicit step of the stream power law (Braun and Willett 2013), which also silts up pits."""
    cut = heights.ravel().copy()
    _incise(drainage, np.ascontiguousarray(powers, np.float32).ravel(), cut)
    return cut.reshape(heights.shape)


@kernel
def _incise(drainage: Drainage, powers: F32_1D, heights: F32_1D) -> None:
    for cell in drainage.order:
        below = heights[drainage.receivers[cell]]
        rise = heights[cell] - below
        heights[cell] = below + rise / (1.0 + (powers[cell] / drainage.distances[cell] if rise > 0 else _SILTING))
