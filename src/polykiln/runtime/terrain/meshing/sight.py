"""How finely a frame asks for the ground, in plain numbers."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from polykiln.core.arrays import Array
from polykiln.core.terrain import BLOCK_CELLS, ROOT_BITS, Grid
from polykiln.runtime.layouts import planes_of
from polykiln.runtime.terrain.meshing.layouts import HEAD_START, OCTAVE

# An error counts for at most this share of the spacing. With half a pixel allowed, 10 pixels are not halved.
SPACING_SHARE = 1 / 20
# The first holds a search to 64 squares from the camera. The second, for a view of 90 degrees, leaves the table room.
_MOST_FINENESS, _MOST_WIDE_FINENESS = 720.0, 300.0
# Cells longer than so many widths would take a search beyond what a key tells apart.
_LONGEST_CELL = 256
# Out of view, vertices lie further apart by this share of their distance from its side, however long the lens.
_ASIDE_SHARE, _LEAST_ASIDE = 1 / 12, 4.0
_LEAST_SPACING = 0.02
# Vertices are at least 4 steps apart, so that a triangle's centroid is a point within it.
_DEEPEST = 23


class Sight(NamedTuple):
    """All but the camera are fields of `MESHING`."""

    camera: Sequence[float]
    planes: list[tuple[float, ...]]
    sharpness: float
    fineness: float
    aside: float
    reach: list[int]

    def is_a_step_from(self, last: "Sight | None") -> bool:
        """Whether it has moved, but so little that no split's urgency can have doubled."""
        if last is None or last == self or not math.isclose(last.sharpness, self.sharpness, rel_tol=0.1):
            return False
        travel, turn = math.dist(last.camera, self.camera), math.dist(last.planes[4], self.planes[4])
        return travel / (2 * _LEAST_SPACING * self.fineness) + self.aside * turn < 1


def sight_of(frame: Array, camera: Sequence[float], grid: Grid, error_pixels: float) -> Sight:
    pixel, sides = math.hypot(*frame["ray_down"].tolist()), grid.cell_size
    sharpness, half_width = 1 / (pixel * error_pixels), min(pixel * int(frame["size"][0]) / 2, 2.0)
    fineness = min(
        SPACING_SHARE * sharpness,
        _MOST_FINENESS * math.sqrt(min(_LONGEST_CELL * min(sides) / max(sides), 1)),
        _MOST_WIDE_FINENESS / math.sqrt(half_width),
    )
    farthest = 2 ** (HEAD_START / OCTAVE) * fineness * math.sqrt(sides[0] * sides[1])
    reach = [math.ceil(farthest / (BLOCK_CELLS * side) + 0.5) for side in sides]
    aside = max(_ASIDE_SHARE * fineness, _LEAST_ASIDE)
    return Sight(camera, planes_of(frame["clip_from_world"]), sharpness, fineness, aside, reach)


def deepest_for(grid: Grid) -> int:
    """The depth of the smallest square that may be split. A map of small cells can be drawn in quarters of them."""
    spacing = min(_LEAST_SPACING, max(grid.cell_size) / 4) / max(grid.step_size)
    return min(math.floor(ROOT_BITS - math.log2(2 * BLOCK_CELLS * spacing)), _DEEPEST)
