"""What roads and craters do to the ground. runtime/terrain/shaders/marks.wgsl does the same on the GPU."""

import math
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.terrain import Crater, Grid, Raster, Road, Window
from polykiln.geometry.terrain.bins import bucket_of
from polykiln.geometry.terrain.strokes import (
    BANK,
    CRATER_RIM,
    END_BANK,
    END_VALUE,
    END_X,
    END_Z,
    HALF_WIDTH,
    VALUE,
    Strokes,
    X,
    Z,
    crater_strokes,
    road_strokes,
)

# Of a crater's depth.
RIM_HEIGHT = 0.3
# In square metres. On a road only the nearest few strokes count. On its banks more do, and between roads both.
ROAD_SHARPNESS, BANK_SOFTNESS = 2.0, 4.0


class Marks:
    def __init__(self, grid: Grid, roads: Sequence[Road]) -> None:
        self._grid, self.roads = grid, road_strokes(grid, roads)
        self.set_craters(())

    def set_craters(self, craters: Sequence[Crater]) -> None:
        self.craters = crater_strokes(self._grid, craters)

    @property
    def moves_ground(self) -> bool:
        return bool(len(self.roads.rows) or len(self.craters.rows))

    def applied(self, x: Array, z: Array, heights: Array) -> Array:
        x, z, heights = np.broadcast_arrays(x, z, heights)
        marked = np.array(heights, np.float64, order="C")
        if self.moves_ground:
            _apply(self.roads, self.craters, *self._grid.step_size, _flat(x), _flat(z), marked.reshape(-1))
        return marked

    def graded(self, heights: Raster) -> Raster:
        def read(window: Window) -> Array:
            x = (window.column + np.arange(window.columns)) * self._grid.cell_size[0]
            z = (window.row + np.arange(window.rows)) * self._grid.cell_size[1]
            return self.applied(x, z[:, None], heights.read(window)).astype(np.float32)

        return Raster(heights.shape, read) if self.moves_ground else heights


def _flat(values: Array) -> F64_1D:
    return np.array(values, np.float64, order="C").reshape(-1)


@inline
def _nearest_on(rows: F64_2D, stroke: int, x: float, z: float) -> tuple[float, float, float]:
    """The distance, and the stroke's value and bank there.

    The value runs on for a length past each end. Were it held level there, a climb would ripple at every joint.
    """
    run_x, run_z = rows[stroke, END_X] - rows[stroke, X], rows[stroke, END_Z] - rows[stroke, Z]
    x, z = x - rows[stroke, X], z - rows[stroke, Z]
    ahead = (x * run_x + z * run_z) / max(run_x * run_x + run_z * run_z, 1e-12)
    share = min(max(ahead, 0.0), 1.0)
    x, z = x - share * run_x, z - share * run_z
    value = rows[stroke, VALUE] + min(max(ahead, -1.0), 2.0) * (rows[stroke, END_VALUE] - rows[stroke, VALUE])
    return math.sqrt(x * x + z * z), value, rows[stroke, BANK] + share * (rows[stroke, END_BANK] - rows[stroke, BANK])


@inline
def _falling(share: float) -> float:
    share = min(max(share, 0.0), 1.0)
    return 1 - share * share * (3 - 2 * share)


@inline
def _graded(roads: Strokes, bucket: int, x: float, z: float, height: float) -> float:
    rows, bins = roads.rows, roads.bins
    least, strength = 1e9, 0.0
    for at in range(bins.starts[bucket], bins.starts[bucket + 1]):
        distance, _, bank = _nearest_on(rows, bins.entries[at], x, z)
        beyond = distance - rows[bins.entries[at], HALF_WIDTH]
        least, strength = min(least, beyond), max(strength, _falling(beyond / bank))
    if strength == 0:
        return height
    spread = ROAD_SHARPNESS + BANK_SOFTNESS * max(least, 0.0) ** 2
    total = weights = 0.0
    for at in range(bins.starts[bucket], bins.starts[bucket + 1]):
        stroke = bins.entries[at]
        distance, level, bank = _nearest_on(rows, stroke, x, z)
        beyond = distance - rows[stroke, HALF_WIDTH]
        farther = (beyond - least) * (2 * distance - (beyond - least))
        weight = _falling(beyond / bank) / (1 + farther / spread) ** 4
        total += weight * (level - height)
        weights += weight
    return height + strength * total / weights


@inline
def _crater_profile(share: float) -> float:
    """At a share of its radius, in depths: a bowl from -1 up to the rim, which then falls away."""
    if share < 1:
        return RIM_HEIGHT - (1 + RIM_HEIGHT) * _falling(share * share)
    return RIM_HEIGHT * _falling((share - 1) / CRATER_RIM)


@kernel
def _apply(
    roads: Strokes, craters: Strokes, step_x: float, step_z: float, x: F64_1D, z: F64_1D, heights: F64_1D
) -> None:
    for point in range(len(heights)):
        x_steps, z_steps = x[point] / step_x, z[point] / step_z
        height = _graded(roads, bucket_of(roads.bins, x_steps, z_steps), x[point], z[point], heights[point])
        bucket = bucket_of(craters.bins, x_steps, z_steps)
        for at in range(craters.bins.starts[bucket], craters.bins.starts[bucket + 1]):
            crater = craters.bins.entries[at]
            distance = _nearest_on(craters.rows, crater, x[point], z[point])[0]
            height += craters.rows[crater, VALUE] * _crater_profile(distance / craters.rows[crater, HALF_WIDTH])
        heights[point] = height
