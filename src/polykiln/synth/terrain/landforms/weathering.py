"""One doubling of the resolution, in which streams cut gullies and what is too steep slides (Schott et al. 2024)."""

import math

import numpy as np

from polykiln.core.arrays import F32_2D
from polykiln.core.kernels import kernel
from polykiln.core.parallel import run_ranges
from polykiln.core.terrain import Window
from polykiln.geometry.easing import smoothstep
from polykiln.synth.terrain.landforms.drainage import channel_areas, drainage_of, incised
from polykiln.synth.terrain.landforms.fields import blurred, doubled, noise_in, steepness, warped
from polykiln.synth.terrain.landforms.mountains import Land

_ROUNDS, _SLIDES = 3, 2
# A stream that drains more cells than this cuts no faster: larger valleys are the coarser levels' work.
_GULLY_AREA = 150.0
_WARPED_RELIEF = 100.0  # in cells. Finer lines are too short to show the grid


def weathered(land: Land, shape: tuple[int, int], relief: float, erosion: float, rock_seed: int, seed: int) -> Land:
    """`relief` is in the new cells."""
    coarse = [2 * land.heights, land.sediment]
    heights, sediment = (doubled(each, shape) for each in (warped(coarse, seed) if relief < _WARPED_RELIEF else coarse))
    sediment, outlets = sediment.clip(0, 1), np.minimum(2 * land.outlets, np.array(shape) - 1)
    window, slopes = Window(0, 0, *shape), steepness(heights)
    rock = noise_in(window, 0.8 * relief, rock_seed + 1, 2)
    hardness = smoothstep(0.0, 1.0, 1.2 * rock + 0.6 * heights / relief + 0.4 * slopes)
    bare = (1 - 0.75 * sediment) * (0.6 + 0.7 * hardness)
    # Under soil, the smallest gullies heal.
    bare *= hardness + (1 - hardness) * np.float32(min(math.sqrt(80 / relief), 1))
    heights += noise_in(window, 5.0, seed + 2) * (1.7 * np.minimum(slopes, 1) * bare + 0.06)
    talus, cutting = 0.75 + 1.1 * hardness, bare * np.float32(2.0 * erosion / _ROUNDS)
    for _ in range(_ROUNDS):
        drainage = drainage_of(heights, outlets)
        areas = drainage.areas.reshape(shape)
        heights += blurred(incised(heights, drainage, np.sqrt(areas / (areas + _GULLY_AREA)) * cutting) - heights, 0.6)
        before = heights
        for _ in range(_SLIDES):
            heights, last = np.empty_like(heights), heights
            run_ranges(_slide, shape[0], last, talus, heights, grain=128)
        sediment = np.minimum(sediment + 0.2 * smoothstep(0.02, 0.5, heights - before), 1)
    return Land(heights, sediment, channel_areas(drainage).reshape(shape), outlets)


@kernel
def _slide(start: int, stop: int, heights: F32_2D, talus: F32_2D, result: F32_2D) -> None:
    """Whatever stands steeper than its talus slope over a neighbour gives that neighbour a share."""
    rows, columns = heights.shape
    for row in range(start, stop):
        for column in range(columns):
            own, gained = heights[row, column], np.float32(0.0)
            for way in range(9):
                down, across = min(max(row + way // 3 - 1, 0), rows - 1), min(max(column + way % 3 - 1, 0), columns - 1)
                most = (talus[row, column] + talus[down, across]) * np.float32(0.5 if way % 2 else 0.7071)
                rise = heights[down, across] - own
                gained += rise - min(max(rise, -most), most)
            result[row, column] = own + np.float32(0.1) * gained
