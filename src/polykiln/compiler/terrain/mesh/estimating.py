"""How many triangles a bound would give, and which bound would give so many, from a few patches of the map."""

import math

import numpy as np

from polykiln.compiler.terrain.mesh.stage import Relief, mesh_window
from polykiln.core.parallel import parallel_map
from polykiln.core.terrain import Grid, Window

# Consecutive Fibonacci numbers, which spread the patches evenly and give each a row and a column of its own.
_PATCHES, _PATCH_TURN = 34, 21
_PATCH_SHARE = 1 / 16  # of the map, in all
_LEAST_PATCH_SIDE, _MOST_PATCH_SIDE = 48, 384
_MOST_TRIES = 6
# Of the map's relief, and in metres: no bound is chosen finer, however few triangles that takes.
_FINEST_SHARE, _FINEST_BOUND = 1e-4, 1e-3


def estimated_triangles(relief: Relief, bound: float) -> float:
    patches = _patches_of(relief.grid)
    counts = parallel_map(lambda window: len(mesh_window(relief, window, bound)[0].faces), patches)
    cells = sum((window.rows - 1) * (window.columns - 1) for window in patches)
    return sum(counts) * (relief.grid.rows - 1) * (relief.grid.columns - 1) / cells


def bound_for(relief: Relief, triangles: float) -> float:
    """A round one, that gives a little under so many if any does."""
    spans = parallel_map(lambda window: _span_of(relief, window), _patches_of(relief.grid))
    height = max(high for _, high in spans) - min(low for low, _ in spans)
    finest = max(_FINEST_SHARE * height, _FINEST_BOUND)
    # The count falls about as a power of the bound, so this is the secant method on their logarithms.
    bound, power, last = max(height / math.sqrt(triangles), finest), 1.0, None
    for _ in range(_MOST_TRIES):
        excess = math.log(max(estimated_triangles(relief, bound), 1) / (0.95 * triangles))
        if last:
            power = min(max((last[1] - excess) / math.log(bound / last[0]), 0.3), 2.0)
        last = bound, excess
        bound = min(max(bound * math.exp(min(max(excess / power, -2), 2)), finest), max(height, finest))
        if abs(math.log(bound / last[0])) < 0.15:
            break
    return rounded_up(bound)


def rounded_up(bound: float) -> float:
    """To two digits."""
    unit = 10.0 ** (math.floor(math.log10(bound)) - 1)
    return float(f"{math.ceil(bound / unit - 1e-9) * unit:.2g}")


def _span_of(relief: Relief, window: Window) -> tuple[float, float]:
    heights = relief.heights.read(window)
    return float(heights.min()), float(heights.max())


def _patches_of(grid: Grid) -> list[Window]:
    cells = (grid.rows - 1) * (grid.columns - 1)
    if cells <= _PATCHES * _LEAST_PATCH_SIDE**2 and max(grid.rows, grid.columns) <= _MOST_PATCH_SIDE:
        return [Window(0, 0, grid.rows, grid.columns)]
    side = int(np.clip(math.sqrt(cells * _PATCH_SHARE / _PATCHES), _LEAST_PATCH_SIDE, _MOST_PATCH_SIDE)) + 1
    rows, columns = min(side, grid.rows), min(side, grid.columns)

    def start(turn: int, room: int) -> int:
        return int((turn % _PATCHES + 0.5) / _PATCHES * room)

    return [
        Window(start(patch, grid.rows - rows), start(patch * _PATCH_TURN, grid.columns - columns), rows, columns)
        for patch in range(_PATCHES)
    ]
