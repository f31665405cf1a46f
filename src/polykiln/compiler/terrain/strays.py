"""How far each level's triangles stray from the surface, whichever diagonal cuts their cells."""

import numpy as np

from polykiln.compiler.terrain.planes import Plane, clamped
from polykiln.core.arrays import F32_1D, F32_2D, F32_3D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.terrain import BLOCK_CELLS, Grid, Window

# The surface is probed at every quarter of a cell. Between the probes a cubic can rise by up to this much more.
_BETWEEN_PROBES = np.float32(1.125)
_OUTLINE_SHARE = 0.25
_ZERO, _HALF, _ONE, _QUARTER = np.float32(0), np.float32(0.5), np.float32(1), np.float32(0.25)
LOW, HIGH, FIRST_ERROR = range(3)


def measure_blocks(grid: Grid, plane: Plane, cells: Window, top_level: int) -> Array:
    """For each block of level 0 in `cells`: its least and greatest height, and then each level's error over it.

    `plane` is of level 0, and reaches beyond the cells, which start at a sample that every level has.
    """
    blocks = -(-cells.rows // BLOCK_CELLS), -(-cells.columns // BLOCK_CELLS)
    widest = max(1 << top_level, BLOCK_CELLS)
    rows, columns = (-(-count // widest) * widest for count in (cells.rows, cells.columns))
    around = Window(cells.row - plane.row - 1, cells.column - plane.column - 1, rows + 3, columns + 3)
    heights = np.ascontiguousarray(clamped(plane.heights, around))
    measures = np.zeros((FIRST_ERROR + top_level + 1, *blocks), np.float32)
    _measure_surface(heights, cells.rows, cells.columns, measures, np.empty((4, columns + 3), np.float32))
    for level in range(1, top_level + 1):
        strays = np.zeros(blocks, np.float32)
        _measure_level(heights, cells.rows, cells.columns, level, strays, np.empty(columns + 1, np.float32))
        measures[FIRST_ERROR + level] = np.maximum(strays + measures[FIRST_ERROR], measures[FIRST_ERROR + level - 1])
    if plane.holes.any():
        spacings = max(grid.cell_size) * 2.0 ** np.arange(top_level + 1)
        least = _OUTLINE_SHARE * spacings[:, None, None] * _outlined(plane.holes, around, blocks)
        measures[FIRST_ERROR:] = np.maximum(measures[FIRST_ERROR:], least)
    return measures


def merged(measures: Array) -> Array:
    """The measures of blocks twice as wide."""
    padded = np.pad(measures, ((0, 0), (0, measures.shape[1] % 2), (0, measures.shape[2] % 2)), mode="edge")
    quarters = np.stack([padded[:, row::2, column::2] for row in range(2) for column in range(2)])
    return np.concatenate([quarters[:, :HIGH].min(axis=0), quarters[:, HIGH:].max(axis=0)])


def _outlined(holes: Array, around: Window, blocks: tuple[int, int]) -> Array:
    """The blocks that have a hole's edge within them or along their own."""
    cells = clamped(holes, around._replace(rows=blocks[0] * BLOCK_CELLS + 2, columns=blocks[1] * BLOCK_CELLS + 2)) > 0
    middle = cells[1:-1, 1:-1]
    differs = (middle != cells[:-2, 1:-1]) | (middle != cells[2:, 1:-1])
    differs |= (middle != cells[1:-1, :-2]) | (middle != cells[1:-1, 2:])
    return np.asarray(differs.reshape(blocks[0], BLOCK_CELLS, blocks[1], BLOCK_CELLS).any(axis=1).any(axis=2))


@inline
def _catmull_rom(
    before: np.float32, start: np.float32, end: np.float32, after: np.float32, share: np.float32
) -> np.float32:
    """In differences, so that level ground has no error at any height."""
    rest, rise = _ONE - share, end - start
    bend = rest * (start - before - rise) - share * (after - end - rise)
    return start + share * (rise + _HALF * rest * bend)


@inline
def _stray(
    height: np.float32, start: np.float32, rise: np.float32, twist: np.float32, across: np.float32, down: np.float32
) -> np.float32:
    """From the further of a cell's two pairs of triangles. `start` and `rise` are of the line through the point."""
    above = height - start - rise * across
    return max(abs(above - twist * min(across, down)), abs(above - twist * max(across + down - _ONE, _ZERO)))


@kernel
def _measure_surface(heights: F32_2D, rows: int, columns: int, measures: F32_3D, scratch: F32_2D) -> None:
    line, worst, lows, highs = scratch[0], scratch[1], scratch[2], scratch[3]
    for row in range(rows):
        before, near, far, after = heights[row], heights[row + 1], heights[row + 2], heights[row + 3]
        for column in range(columns):
            worst[column] = 0
        for probe in range(5):
            down = np.float32(probe) * _QUARTER
            for column in range(columns + 3):
                line[column] = _catmull_rom(before[column], near[column], far[column], after[column], down)
            for column in range(columns):
                start = near[column + 1] + (far[column + 1] - near[column + 1]) * down
                rise = near[column + 2] - near[column + 1]
                twist = far[column + 2] - far[column + 1] - rise
                most = worst[column]
                for step in range(5):
                    across = np.float32(step) * _QUARTER
                    height = _catmull_rom(line[column], line[column + 1], line[column + 2], line[column + 3], across)
                    most = max(most, _stray(height, start, rise, twist, across, down))
                worst[column] = most
        for column in range(columns):
            worst[column] *= _BETWEEN_PROBES
            lows[column] = min(min(near[column + 1], near[column + 2]), min(far[column + 1], far[column + 2]))
            highs[column] = max(max(near[column + 1], near[column + 2]), max(far[column + 1], far[column + 2]))
        block_row = row // BLOCK_CELLS
        for block in range(measures.shape[2]):
            first = block * BLOCK_CELLS
            low, high, error = lows[first], highs[first], measures[FIRST_ERROR, block_row, block]
            if row % BLOCK_CELLS:
                low, high = measures[LOW, block_row, block], measures[HIGH, block_row, block]
            for column in range(first, min(first + BLOCK_CELLS, columns)):
                low, high = min(low, lows[column] - worst[column]), max(high, highs[column] + worst[column])
                error = max(error, worst[column])
            measures[LOW, block_row, block], measures[HIGH, block_row, block] = low, high
            measures[FIRST_ERROR, block_row, block] = error


@kernel
def _measure_level(heights: F32_2D, rows: int, columns: int, level: int, strays: F32_2D, worst: F32_1D) -> None:
    """At every sample of the map."""
    spacing = 1 << level
    share = _ONE / np.float32(spacing)
    for block_row in range(strays.shape[0]):
        for column in range(len(worst)):
            worst[column] = 0
        for row in range(block_row * BLOCK_CELLS, min((block_row + 1) * BLOCK_CELLS, rows) + 1):
            top = min(row, rows - 1) >> level << level
            near, far, line = heights[top + 1], heights[top + spacing + 1], heights[row + 1]
            down = np.float32(row - top) * share
            for left in range(0, columns, spacing):
                start = near[left + 1] + (far[left + 1] - near[left + 1]) * down
                rise = near[left + spacing + 1] - near[left + 1]
                twist = far[left + spacing + 1] - far[left + 1] - rise
                for step in range(spacing + 1 if left + spacing >= columns else spacing):
                    at = np.uint64(left + step)  # unsigned, so that the loop is vectorised
                    height = line[at + np.uint64(1)]
                    stray = _stray(height, start, rise, twist, np.float32(step) * share, down)
                    worst[at] = max(worst[at], stray)
        for block in range(strays.shape[1]):
            for place in range(block * BLOCK_CELLS, min((block + 1) * BLOCK_CELLS, columns) + 1):
                strays[block_row, block] = max(strays[block_row, block], worst[place])
