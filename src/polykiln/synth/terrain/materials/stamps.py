"""Blades, leaves and stones, drawn into a tiling picture where they are the highest thing."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, F32_3D
from polykiln.core.kernels import inline, kernel
from polykiln.synth.terrain.materials.fields import SIDE

FACETS = 7
# A broken stone reaches its full height this far in from its outline.
_BEVEL = 0.4


class Stamps(NamedTuple):
    """Lengths are in texels, and heights in metres."""

    places: F32_2D  # x and y
    radii: F32_2D  # along and across
    turns: F32_1D
    bends: F32_1D  # how far its ends curl aside, as a share of the first radius
    heights: F32_2D  # of its outline's middle; what its top adds; and its rise along and across, for each radius
    colors: F32_2D
    facets: F32_3D  # (count, 0 or FACETS, 2): the outward normal of each side, over its distance. With none it is round
    tip_light: float  # how much lighter one end is than its middle


@inline
def _reach(stamps: Stamps, stamp: int, along: float, across: float) -> float:
    """1 on the outline."""
    reach = math.sqrt(along * along + across * across)
    if stamps.facets.shape[1]:
        reach *= 0.9
        for facet in range(FACETS):
            reach = max(reach, along * stamps.facets[stamp, facet, 0] + across * stamps.facets[stamp, facet, 1])
    return reach


@kernel
def press(stamps: Stamps, heights: F32_2D, colors: F32_3D) -> None:
    for stamp in range(len(stamps.turns)):
        x, y, bend = stamps.places[stamp, 0], stamps.places[stamp, 1], stamps.bends[stamp]
        length, width = stamps.radii[stamp, 0], stamps.radii[stamp, 1]
        cosine, sine = math.cos(stamps.turns[stamp]), math.sin(stamps.turns[stamp])
        longest, widest = 1.12 * length + 0.5, 1.12 * width + abs(bend) * length + 0.5
        wide, tall = longest * abs(cosine) + widest * abs(sine), longest * abs(sine) + widest * abs(cosine)
        for row in range(math.ceil(y - tall), math.floor(y + tall) + 1):
            for column in range(math.ceil(x - wide), math.floor(x + wide) + 1):
                along = ((column - x) * cosine + (row - y) * sine) / length
                aside = (row - y) * cosine - (column - x) * sine - bend * length * along * along
                if abs(aside) > 1.12 * width + 0.5:
                    continue
                reach = _reach(stamps, stamp, along, aside / width)
                cover = min((1.0 - reach) * width + 0.5, 1.0)
                if cover <= 0.0:
                    continue
                inside = max(1.0 - reach, 0.0)
                dome = min(inside / _BEVEL, 1.0) if stamps.facets.shape[1] else math.sqrt(inside * (2.0 - inside))
                height = stamps.heights[stamp, 0] + stamps.heights[stamp, 1] * dome
                height += stamps.heights[stamp, 2] * along + stamps.heights[stamp, 3] * aside / width
                down, right = row & (SIDE - 1), column & (SIDE - 1)
                if height > heights[down, right]:
                    heights[down, right] += cover * (height - heights[down, right])
                    light = np.float32(1.0 + stamps.tip_light * along)
                    for channel in range(3):
                        beneath = colors[down, right, channel]
                        colors[down, right, channel] += cover * (light * stamps.colors[stamp, channel] - beneath)
