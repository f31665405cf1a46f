"""Mountains and valleys from a seed. They are shaped on a coarse grid, which is doubled until it is the map's."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import parallel_map, ranges
from polykiln.core.progress import Progress, unreported
from polykiln.core.terrain import MOST_SAMPLES, Elevation, Grid, Raster, Span, Window
from polykiln.formats.elevation.resampling import resampled
from polykiln.formats.scratch_raster import NewRaster
from polykiln.geometry.easing import smoothstep
from polykiln.synth.terrain.landforms.detail import detailed
from polykiln.synth.terrain.landforms.fields import blurred, noise_in
from polykiln.synth.terrain.landforms.mountains import mountains
from polykiln.synth.terrain.landforms.weathering import weathered

# Water is followed over the whole map at once, up to so many samples. Finer levels are made in windows.
MOST_ERODED_SAMPLES = 2100**2
_BLOCK = 512
# Land that is asked to be flatter or steeper than this is shaped as if it were not, and then scaled.
_RELIEFS_PER_WIDTH = 5.0, 32.0
# In cells: the least relief that has room for valleys, and the least at which rivers and uplift are balanced.
_LEAST_RELIEF, _BALANCED_RELIEF = 4.0, 24.0
_ERODED_COST = 12  # of a sample, against one that is made in a window


def generate(
    rows: int,
    columns: int,
    cell_size: tuple[float, float],
    relief: float,
    seed: int,
    erosion: float,
    new_raster: NewRaster,
    progress: Progress = unreported,
) -> Elevation:
    """Heights run from 0 to `relief`. `erosion` runs from 0, which leaves plain noise, to 1."""
    _check(rows, columns, cell_size, relief, erosion)
    shapes, level_relief = _levels(rows, columns, relief / math.sqrt(cell_size[0] * cell_size[1]))
    eroded = sum(math.prod(shape) <= MOST_ERODED_SAMPLES for shape in shapes)
    costs = [math.prod(shape) * (_ERODED_COST if level < eroded else 1) for level, shape in enumerate(shapes)]
    shares = np.cumsum([0, *costs]) / sum(costs)
    first_seed = int(np.random.SeedSequence(seed % 2**128).generate_state(1)[0])

    def progress_at(level: int) -> Progress:
        return lambda share: progress(float(shares[level] + share * (shares[level + 1] - shares[level])))

    heights, masks = _eroded(shapes[:eroded], level_relief, erosion, first_seed, progress_at)
    raster, (low, high) = Raster.of(heights), (float(heights.min()), float(heights.max()))
    for level in range(eroded, len(shapes)):
        level_seed = first_seed + 100 * level
        raster, (low, high) = _in_windows(raster, shapes[level], erosion, level_seed, new_raster, progress_at(level))

    def read(window: Window) -> Array:
        return (
            (raster.read(window) - np.float32(low))
            / np.float32(np.float32(high) - np.float32(low))
            * np.float32(relief)
        )

    ends = np.array([rows - 1, columns - 1]) / 2 ** (len(shapes) - eroded)
    lattice = np.array(np.meshgrid([0, ends[0]], [0, ends[1]], indexing="ij"))
    return Elevation(
        Grid(rows, columns, cell_size),
        Raster((rows, columns), read),
        masks={
            name: resampled(Raster.of(mask), 255, lattice, (rows, columns), new_raster) for name, mask in masks.items()
        },
    )


def _check(rows: int, columns: int, cell_size: tuple[float, float], relief: float, erosion: float) -> None:
    if not 2 <= min(rows, columns) <= max(rows, columns) <= MOST_SAMPLES:
        raise PolykilnError(f"cannot generate {columns:,} by {rows:,} samples. Give from 2 to {MOST_SAMPLES:,} a side.")
    if not all(0 < length < 1e9 for length in (*cell_size, relief)) or not 0 <= erosion <= 1:
        raise PolykilnError("cannot generate that. The cell size and the relief must be over 0, erosion from 0 to 1.")


def _levels(rows: int, columns: int, relief: float) -> tuple[list[tuple[int, int]], float]:
    """Their shapes from the coarsest, and the relief in its cells."""
    width = max(rows, columns) - 1
    relief = max(min(max(relief, width / _RELIEFS_PER_WIDTH[1]), width / _RELIEFS_PER_WIDTH[0]), _LEAST_RELIEF)
    count = int(math.log2(relief / _LEAST_RELIEF))
    shapes = [
        (math.ceil((rows - 1) / 2**level) + 1, math.ceil((columns - 1) / 2**level) + 1)
        for level in range(count, -1, -1)
    ]
    return shapes, relief / 2**count


def _eroded(
    shapes: list[tuple[int, int]], relief: float, erosion: float, seed: int, progress_at: Callable[[int], Progress]
) -> tuple[Array, dict[str, Array]]:
    """`relief` is in cells of the first shape."""
    balanced = min(1 + max(math.ceil(math.log2(_BALANCED_RELIEF / relief)), 0), max(len(shapes) - 1, 1))
    land = mountains(shapes[:balanced], relief * 2 ** (balanced - 1), seed)
    for level in range(balanced, len(shapes)):
        progress_at(level)(0)
        land = weathered(land, shapes[level], relief * 2**level, erosion, seed, seed + 100 * level)
    progress_at(len(shapes) - 1)(1)
    relief *= 2 ** (len(shapes) - 1)
    heights = land.heights
    if erosion < 1:
        octaves = int(math.log2(relief)) + 1
        plain = noise_in(Window(0, 0, *shapes[-1]), 4.5 * relief, seed, octaves)
        plain = (plain - plain.min()) * np.float32(relief / np.ptp(plain))
        heights = plain + np.float32(math.sqrt(erosion)) * (heights - plain)
    flow = smoothstep(math.log(1e-3), math.log(0.3), np.log(land.areas / relief**2))
    rivers = smoothstep(math.log(0.1), math.log(10), np.log(land.areas / relief**2))
    flow = np.maximum(2 * blurred(flow, 0.8), 8 * blurred(rivers, 1.6))
    strength = np.float32(erosion)
    return heights, {
        "flow": flow.clip(0, 1) * strength,
        "sediment": land.sediment * strength,
    }


def _in_windows(
    coarse: Raster, shape: tuple[int, int], erosion: float, seed: int, new_raster: NewRaster, progress: Progress
) -> tuple[Raster, Span]:
    fine, done = new_raster(shape, np.float32), itertools.count(1)
    windows = [
        Window(top, left, bottom - top, right - left)
        for top, bottom in ranges(shape[0], _BLOCK)
        for left, right in ranges(shape[1], _BLOCK)
    ]

    def make(window: Window) -> Span:
        fine.write(window.row, window.column, heights := detailed(coarse, window, erosion, seed))
        progress(next(done) / len(windows))
        return float(heights.min()), float(heights.max())

    lows, highs = zip(*parallel_map(make, windows), strict=True)
    return fine.raster, (min(lows), max(highs))
