"""Where roads cover a lattice's points."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, F64_1D, F64_2D, I32_2D, Array
from polykiln.core.kernels import kernel
from polykiln.core.terrain import Grid, Road
from polykiln.pipeline.terrain.exports.lattice import Lattice

_BLOCK_SIDE = 1024


class Paved(NamedTuple):
    """The points that a road touches, how much of each it covers, and its layer."""

    rows: Array
    columns: Array
    shares: Array
    layers: Array


def segments_of(roads: Sequence[Road]) -> F64_2D:
    """The x and z of both ends, the width and the layer."""
    segments = [
        np.column_stack([road.points[:-1, ::2], road.points[1:, ::2], np.full((count, 2), (road.width, road.layer))])
        for road in roads
        if (count := len(road.points) - 1) > 0
    ]
    return np.concatenate([np.zeros((0, 6)), *segments])


def paved(segments: F64_2D, grid: Grid, lattice: Lattice) -> Paved:
    found = [Paved(np.zeros(0, int), np.zeros(0, int), np.zeros(0, np.float32), np.zeros(0, np.int32))]
    for (rows, columns), block in lattice.blocks(_BLOCK_SIDE) if len(segments) else ():
        x, z = block.columns * grid.cell_size[0], block.rows * grid.cell_size[1]
        shares, layers = np.zeros(block.shape, np.float32), np.zeros(block.shape, np.int32)
        step_x, step_z = np.multiply(block.steps, grid.cell_size)
        if _draw_roads(segments, x, z, step_x, step_z, shares, layers):
            at = np.nonzero(shares > 0)
            found.append(Paved(at[0] + rows.start, at[1] + columns.start, shares[at], layers[at]))
    return Paved(*map(np.concatenate, zip(*found, strict=True)))


@kernel
def _draw_roads(
    segments: F64_2D, x: F64_1D, z: F64_1D, step_x: float, step_z: float, shares: F32_2D, layers: I32_2D
) -> int:
    """How many times it drew. A road that is narrower than a texel is drawn faint, and never broken."""
    texel, drawn = max(step_x, step_z), 0
    for at in range(len(segments)):
        from_x, from_z, to_x, to_z = segments[at, 0], segments[at, 1], segments[at, 2], segments[at, 3]
        width, run_x, run_z = segments[at, 4], to_x - from_x, to_z - from_z
        drawn_width = max(width, texel)
        reach = (drawn_width + texel) / 2
        top, bottom = (min(from_z, to_z) - reach - z[0]) / step_z, (max(from_z, to_z) + reach - z[0]) / step_z
        left, right = (min(from_x, to_x) - reach - x[0]) / step_x, (max(from_x, to_x) + reach - x[0]) / step_x
        for row in range(max(int(top), 0), min(int(bottom) + 1, len(z))):
            for column in range(max(int(left), 0), min(int(right) + 1, len(x))):
                off_x, off_z = x[column] - from_x, z[row] - from_z
                along = min(max((off_x * run_x + off_z * run_z) / max(run_x**2 + run_z**2, 1e-12), 0.0), 1.0)
                distance = math.sqrt((off_x - along * run_x) ** 2 + (off_z - along * run_z) ** 2)
                share = min((reach - distance) / texel, 1.0) * width / drawn_width
                if share > shares[row, column]:
                    shares[row, column], layers[row, column], drawn = share, int(segments[at, 5]), drawn + 1
    return drawn
