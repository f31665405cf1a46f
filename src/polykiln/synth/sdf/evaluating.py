"""A field's distances and colours at points of a grid, each region by its own tape."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, F64_1D, F64_2D, I64_1D
from polykiln.core.kernels import kernel
from polykiln.synth.sdf.machine import BATCH, Scratch, run_tape, scratch_for
from polykiln.synth.sdf.program import Program, Tapes

# Batches are padded to whole vectors.
_LANES = 16
_NO_SHIFTS, _NO_COLORS = np.empty((0, 3)), np.empty((0, 3), np.float32)


class Grid(NamedTuple):
    """Where the sample (0, 0, 0) lies in the field's space, and how far apart samples are."""

    x: float
    y: float
    z: float
    cell: float


class _Points(NamedTuple):
    starts: I64_1D
    coordinates: F64_2D
    shifts: F64_2D


def distances(program: Program, tapes: Tapes, grid: Grid, starts: I64_1D, points: F64_2D) -> F64_1D:
    """In cells. `points` is three rows of grid coordinates, and tape `n` serves its columns from `starts[n]` on."""
    values = np.empty(starts[-1])
    _evaluate(program, tapes, grid, _Points(starts, points, _NO_SHIFTS), scratch_for(program), values, _NO_COLORS)
    return values


def pattern_distances(program: Program, tapes: Tapes, grid: Grid, pattern: F64_2D, shifts: F64_2D) -> F64_1D:
    """The same, where every tape serves one pattern of points, moved by its own row of `shifts`."""
    starts = np.arange(len(shifts) + 1) * pattern.shape[1]
    values = np.empty(starts[-1])
    _evaluate(program, tapes, grid, _Points(starts, pattern, shifts), scratch_for(program), values, _NO_COLORS)
    return values


def colors(program: Program, tapes: Tapes, grid: Grid, starts: I64_1D, points: F64_2D) -> F32_2D:
    """Linear RGB, blurred over at least a cell, since vertices can carry nothing sharper."""
    found = np.empty((points.shape[1], 3), np.float32)
    _evaluate(
        program, tapes, grid, _Points(starts, points, _NO_SHIFTS), scratch_for(program), np.empty(len(found)), found
    )
    return found


@kernel
def _evaluate(
    program: Program,
    tapes: Tapes,
    grid: Grid,
    points: _Points,
    scratch: Scratch,
    values: F64_1D,
    found: F32_2D,
) -> None:
    origin, paints, starts = (grid.x, grid.y, grid.z), len(found) > 0, points.starts
    for region in range(len(starts) - 1):
        tape = tapes.steps[tapes.starts[region] : tapes.starts[region + 1]]
        for first in range(starts[region], starts[region + 1], BATCH):
            count = min(BATCH, starts[region + 1] - first)
            padded = (count + _LANES - 1) // _LANES * _LANES
            for axis in range(3):
                column, shift = (
                    (first - starts[region], points.shifts[region, axis]) if len(points.shifts) else (first, 0.0)
                )
                given, placed, start = points.coordinates[axis, column:], scratch.points[axis], origin[axis]
                for at in range(count):
                    placed[at] = start + (given[at] + shift) * grid.cell
                for at in range(count, padded):
                    placed[at] = placed[0]
            run_tape(program, tape, scratch, padded, grid.cell, paints)
            result, per_cell = values[first:], 1.0 / grid.cell
            for at in range(count):
                result[at] = scratch.stack[0, at] * per_cell
            for at in range(count if paints else 0):
                for channel in range(3):
                    found[first + at, channel] = scratch.colors[0, channel, at]
