"""The large forms: land that rises as fast as its rivers cut it (Cordonnier et al. 2016), with silted valleys."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.terrain import Window
from polykiln.geometry.easing import smoothstep
from polykiln.synth.terrain.landforms.drainage import drainage_of, graded
from polykiln.synth.terrain.landforms.fields import blurred, doubled, noise_in, warped

# Lengths are in reliefs, and areas in their squares.
_RANGE_SPACING, _OUTLET_SPACING = 3.5, 3.5
_MEAN_HEIGHT, _DEEPEST_SILT = 0.35, 0.06
_FASTEST_PACE = 0.4  # beyond it, every slope would be talus
_FIRST_ROUNDS, _LATER_ROUNDS = 24, 6


class Land(NamedTuple):
    heights: Array
    sediment: Array  # from 0 to 1
    areas: Array  # in cells, of all that drains through each
    outlets: Array  # (count, 2): rows and columns on the border


def mountains(shapes: list[tuple[int, int]], relief: float, seed: int) -> Land:
    """On each grid in turn, each twice as fine as the last. `relief` is in cells of the last."""
    reliefs = [relief / 2**level for level in range(len(shapes))][::-1]
    uplift = _uplift(shapes[0], reliefs[0], seed)
    heights, outlets = 0.5 * reliefs[0] * uplift, _outlets(uplift, reliefs[0])
    pace = _FASTEST_PACE / 2  # of the uplift, which is steered to give the land its mean height
    for step, (shape, own) in enumerate(zip(shapes, reliefs, strict=True)):
        if step:
            heights, uplift = (doubled(each, shape) for each in warped([2 * heights, uplift], seed + 10 + 3 * step))
            outlets = np.minimum(2 * outlets, np.array(shape) - 1)
        rough = noise_in(Window(0, 0, *shape), 3.0, seed + 12 + 3 * step)
        heights = heights + 0.7 * rough
        rates = (0.16 + 0.84 * uplift.clip(0, 1) ** 1.5) * (1 + rough)
        rock = noise_in(Window(0, 0, *shape), 0.8 * own, seed + 1, 2)
        for _ in range(_LATER_ROUNDS if step else _FIRST_ROUNDS):
            # Bare summits stand steeper than the slopes below them.
            talus = (0.56 + 0.42 * smoothstep(0.15, 0.8, heights / own)) * (1 + 0.8 * rock)
            settled = _at_rest(heights, outlets, pace * rates, talus, own)
            pace = min(pace * min(_MEAN_HEIGHT * own / float(settled.mean()), 2), _FASTEST_PACE)
            # Summits wear fastest, so that no single one towers over the rest.
            settled /= (1 + (settled / (1.7 * own)) ** 4) ** 0.25
            heights = 0.5 * (heights + blurred(settled, 0.5))
    return _silted(heights, outlets, relief)


def _uplift(shape: tuple[int, int], relief: float, seed: int) -> Array:
    """From 0 to 1. It is less at the border, which is far from any river and would have all the summits."""
    values = noise_in(Window(0, 0, *shape), _RANGE_SPACING * relief, seed, 3)
    down, across = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in shape)
    inland = smoothstep(0, 1.3 * relief, down)[:, None] * smoothstep(0, 1.3 * relief, across)
    values = values / max(float(values.std()), 1e-6) + 1.2 * inland
    return smoothstep(-1.9, 1.6, (values - values.mean()) / max(float(values.std()), 1e-6)).astype(np.float32)


def _outlets(uplift: Array, relief: float) -> Array:
    """The lowest places on the border, well apart. With the whole border open, every map would be a dome."""
    is_border = np.ones(uplift.shape, bool)
    is_border[1:-1, 1:-1] = False
    spots = np.argwhere(is_border)[np.argsort(uplift[is_border], kind="stable")]
    spots, chosen = spots[: len(spots) * 2 // 3], []
    while len(spots):
        chosen.append(spots[0])
        spots = spots[np.hypot(*(spots - spots[0]).T) > _OUTLET_SPACING * relief]
    return np.array(chosen)


def _at_rest(heights: Array, outlets: Array, rates: Array, talus: Array, relief: float) -> Array:
    """Where these rivers would leave the land. Each is as steep as it must be to cut as fast as its bed rises."""
    drainage = drainage_of(heights, outlets)
    runs_squared = drainage.areas.reshape(heights.shape) / np.square(relief * rates)
    return graded(drainage, 1 / np.sqrt(runs_squared + 1 / np.square(talus)))


def _silted(heights: Array, outlets: Array, relief: float) -> Land:
    """Valleys fill to a level above their rivers, which is deeper for larger ones."""
    areas = drainage_of(heights, outlets).areas.reshape(heights.shape) / relief**2
    rivers = smoothstep(0.1, 1.0, areas) * np.sqrt(areas)
    weights, sums = (
        blurred(each, 0.12 * relief) + 0.01 * blurred(each, 0.5 * relief) for each in (rivers, rivers * heights)
    )
    sizes = np.sqrt(blurred(rivers, 0.25 * relief) * relief / 2.5)
    depths = _DEEPEST_SILT * relief * smoothstep(0, 1, sizes) + 1e-3
    levels = sums / (weights + 1e-9) + depths
    above = (heights - levels) / depths
    # A soft maximum, which leaves a concave foot to each slope.
    silted = np.asarray(levels + depths * np.logaddexp(0, 4 * above) / 4, np.float32)
    return Land(silted, 1 - smoothstep(-0.3, 0.7, above), areas * relief**2, outlets)
