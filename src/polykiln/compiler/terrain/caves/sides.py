"""The tables of transition cells, derived by the rule that gives geometry/isosurface.py its cubes.

Where finer blocks touch a cell, it has their samples too: in the middle of some of its edges, and of some of its sides.
Each side is cut by its own samples alone, so the two cells that share it agree, whatever their levels.

A cell's 27 samples are numbered 9 x + 3 y + z, in half sides. The edge between two of them is numbered by its middle,
25 x + 5 y + z, in quarter sides. A side has 9 samples and 25 edges, numbered likewise.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import I32_1D, I32_2D, Array
from polykiln.geometry.isosurface import side_cuts

EDGE_COUNT, NO_EDGE = 125, -1
_MOST_CUTS = 8
# Anticlockwise, with the corners at the even places.
_OUTLINE = (0, 3, 6, 7, 8, 5, 2, 1)
_MIDDLE = 4


class Sides(NamedTuple):
    """Side `2 * axis` of a cell is the lower on that axis."""

    samples: I32_2D  # for each side, the cell's numbers for its own samples
    edges: I32_2D  # and for its own edges
    sides_of_edges: I32_1D  # a bit for each side in which an edge lies
    # By a side's case, where each of its cuts starts and ends. A case has a digit in base 3 for each sample: 0 if it
    # is outside, 1 if inside, and 2 if the side lacks it.
    cuts: I32_2D


@functools.cache
def side_tables() -> Sides:
    places = np.array(list(np.ndindex(5, 5, 5)))
    is_in_side = np.stack([places == 0, places == 4], axis=2).reshape(-1, 6)
    sides_of_edges = (is_in_side @ (1 << np.arange(6))).astype(np.int32)
    return Sides(_numbers_in_cell(3), _numbers_in_cell(5), sides_of_edges, _cuts_by_case())


def _numbers_in_cell(count: int) -> I32_2D:
    """Each side's two axes are ordered so that it is seen from outside."""
    cell = np.arange(count**3, dtype=np.int32).reshape(count, count, count)
    turned = [cell.transpose(np.roll(range(3), -axis)) for axis in range(3)]
    return np.array([side.ravel() for each in turned for side in (each[0].T, each[-1])])


def _cuts_by_case() -> Array:
    table = np.full((3**9, 2 * _MOST_CUTS), NO_EDGE, np.int32)
    around = [*_OUTLINE[-1:], *_OUTLINE]
    quarters = [[*around[start : start + 3], _MIDDLE] for start in range(0, 8, 2)]
    outlines = (list(itertools.compress(_OUTLINE, has)) for has in itertools.product(*[(True,), (False, True)] * 4))
    for rings in (quarters, *([outline] for outline in outlines)):
        samples = sorted(set().union(*rings))
        for signs in itertools.product((0, 1), repeat=len(samples)):
            digits = dict(zip(samples, signs, strict=True))
            ends = [
                _edge_after(ring, end)
                for ring in rings
                for cut in side_cuts([digits[sample] for sample in ring])
                for end in cut
            ]
            table[sum(digits.get(sample, 2) * 3 ** (8 - sample) for sample in range(9)), : len(ends)] = ends
    return table


def _edge_after(ring: list[int], place: int) -> int:
    first, second = ring[place], ring[(place + 1) % len(ring)]
    return 5 * (first // 3 + second // 3) + first % 3 + second % 3
