"""Searches for the scale at which the pieces make the best atlas."""

import math

import numpy as np

from polykiln.compiler.unwrap.nesting import MANY_CHARTS, nest
from polykiln.compiler.unwrap.outlines import Placement
from polykiln.compiler.unwrap.pieces import Pieces
from polykiln.compiler.unwrap.shelves import pack_shelves
from polykiln.core.parallel import parallel_map

# Trials in a round run at once. Their number is fixed, so that the result does not depend on the cores.
ROUNDS = 3
TRIALS_PER_ROUND = 4
# The first round starts at this share of the ceiling's scale, which nearly every model reaches,
LIKELY = 0.8
# and covers this share of the way from there to the ceiling.
FIRST_REACH = 0.8
# With more than this, charts are a few texels wide, and shelves will do.
MAX_NESTED_CHARTS = 40_000
# A cut with as many edges as the root of the number of faces must win this share more texels. A seam's edges grow
# with that root, so a model is cut alike at any budget.
SEAM_PRICE = 0.07


def pack(pieces: Pieces, gutter: float) -> Placement:
    scale, placement = pack_shelves(pieces, gutter)
    charts = int(np.sum(pieces.parents < 0))
    if charts > MAX_NESTED_CHARTS:
        return placement
    # With many charts, trials are slower and luck matters less.
    trials = TRIALS_PER_ROUND if charts <= MANY_CHARTS else TRIALS_PER_ROUND // 2
    merit, ceiling = scale**2, _ceiling(pieces, gutter)
    low = max(scale, LIKELY * ceiling) if charts <= MANY_CHARTS else scale
    high = low + FIRST_REACH * (ceiling - low)
    edge_price = SEAM_PRICE / math.sqrt(len(pieces.leaves))
    for _ in range(ROUNDS):
        spacing = (high - low) / (trials + 1)
        scales = [low + spacing * (trial + 1) for trial in range(trials)]
        for tried, nested in zip(scales, parallel_map(lambda at: nest(pieces, at, gutter), scales), strict=True):
            if nested and (gained := tried**2 * math.exp(-edge_price * nested[1])) > merit:
                scale, merit, placement = tried, gained, nested[0]
        # Success is partly luck, so the next round looks a little beyond the scale that has just failed.
        low, high = scale, min(max(scale, low) + 1.4 * spacing, ceiling)
    return placement


def _ceiling(pieces: Pieces, gutter: float) -> float:
    """The scale at which the fullest atlas's charts, with their half of the gutter, would cover all of it."""
    outlines, whole = pieces.outlines, pieces.parents < 0
    perimeters = np.add.reduceat(np.abs(outlines.heads - outlines.tails), outlines.starts[:-1])
    area, perimeter = (np.bincount(pieces.atlases, sizes * whole) for sizes in (outlines.areas, perimeters))
    free, rim = 1 - np.bincount(pieces.atlases, whole) * gutter**2, perimeter * gutter / 2
    return float(np.min(2 * free / (rim + np.sqrt(rim**2 + 4 * area * free))))
