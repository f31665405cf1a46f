"""A flow's obstacles and sources, cell by cell."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter

from polykiln.core.arrays import Array
from polykiln.synth.smoke.grid import Grid
from polykiln.synth.smoke.settings import Flow, Shape

# Anything thinner could fall between the cells.
_LEAST_HALF_CELLS = 0.75
# Of the longer side: how far from an obstacle the water is churned white.
_FOAM_REACH = 0.006


def solid_cells(flow: Flow, grid: Grid) -> Array | None:
    solid = _coverage(flow.obstacles, flow, grid) >= 0.5
    if flow.mask and flow.mask.pixels is not None:
        solid |= _mask_cells(flow.mask.pixels, grid)
    return solid if solid.any() else None


def emission_of(flow: Flow, grid: Grid, solid: Array | None) -> Array:
    """From 0 to 1."""
    emission = _coverage(flow.sources, flow, grid)
    if solid is None:
        return emission
    if flow.is_water:
        shore = gaussian_filter(solid.astype(np.float32), max(_FOAM_REACH * grid.longest, 1.0), truncate=2.5)
        emission = np.maximum(emission, np.minimum(4 * shore, 1))
    return np.asarray(emission * ~solid, np.float32)


def _coverage(shapes: Sequence[Shape], flow: Flow, grid: Grid) -> Array:
    covered = np.zeros((grid.height, grid.width), np.float32)
    cells = np.divide((grid.width, grid.height), flow.size)
    # The shorter side is rounded, so cells are not quite square.
    stretch = cells / grid.longest
    for shape in shapes:
        middle, half = cells * shape.middle, np.maximum(np.multiply(shape.size, grid.longest / 2), _LEAST_HALF_CELLS)
        reach = math.hypot(*half) * stretch + 1
        (left, low), (right, high) = np.clip([middle - reach, middle + reach], 0, covered.shape[::-1]).astype(int)
        x, y = np.arange(left, right) + 0.5 - middle[0], np.arange(low, high)[:, None] + 0.5 - middle[1]
        x, y = x / stretch[0], y / stretch[1]
        cosine, sine = math.cos(math.radians(shape.turn_deg)), math.sin(math.radians(shape.turn_deg))
        along, across = np.abs(x * cosine + y * sine), np.abs(y * cosine - x * sine)
        if shape.is_round:
            outside = (np.hypot(along / half[0], across / half[1]) - 1) * half.min()
        else:
            outside = np.maximum(along - half[0], across - half[1])
        window = covered[low:high, left:right]
        np.maximum(window, np.clip(0.5 - outside, 0, 1), out=window)
    return covered


def solid_pixels(pixels: Array) -> Array:
    """Of a mask: those that are bright and opaque."""
    half, has_alpha = np.iinfo(pixels.dtype).max / 2, pixels.shape[2] % 2 == 0
    bright = pixels[:, :, : pixels.shape[2] - has_alpha].max(axis=2) > half
    return np.asarray(bright & (pixels[:, :, -1] > half) if has_alpha else bright)


def _mask_cells(pixels: Array, grid: Grid) -> Array:
    """A cell is solid if any pixel in it is, so that a thin line stays a wall."""
    solid = solid_pixels(pixels)[::-1]
    for axis, cells in enumerate((grid.height, grid.width)):
        solid = np.logical_or.reduceat(solid, np.arange(cells) * solid.shape[axis] // cells, axis)
    return np.asarray(solid)
