"""Which quads have a bicubic spline for their limit, and the 16 points of each."""

import math

import numpy as np

from polykiln.core.arrays import I32_1D, I32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import INFINITELY_SHARP
from polykiln.geometry.subdivision.adaptive.fans import Fans, is_pinned_at, sharpness_at, steps_of

# Round a quad in its 4 by 4 points: each corner's slot, and the step along the edge that leaves it.
_SLOTS, _STEPS = (5, 6, 10, 9), (1, 4, -1, -4)


def grids_of(fans: Fans, origins: Array) -> I32_2D:
    """The 16 points of cells that are splines, with -1 for those beyond an infinitely sharp side."""
    grids = np.empty((len(origins), 16), np.int32)
    _list_grids(fans, origins.astype(np.int32), grids)
    return grids


@inline
def _fades_within(sharpness: float, other: float) -> bool:
    """It is gone a whole step before the other, or with the same blend."""
    return math.ceil(sharpness) < math.ceil(other) or steps_of(sharpness) == steps_of(other)


@inline
def _has_product_rule(fans: Fans, vertex: int, leading: float, trailing: float) -> bool:
    """Whether, at every level, the vertex moves as the product of two curves' rules would move it."""
    least = min(leading, trailing)
    if least >= INFINITELY_SHARP:
        return is_pinned_at(fans, vertex)
    if fans.is_uneven[vertex] or fans.infinite_counts[vertex] != 2 * (max(leading, trailing) >= INFINITELY_SHARP):
        return False
    # Creases that fade in the same step are blended together, and not one after the other.
    if max(leading, trailing) < INFINITELY_SHARP and math.ceil(leading) == math.ceil(trailing) != least:
        return False
    holds = _fades_within(fans.vertex_sharpness[vertex], least)
    if fans.infinite_counts[vertex]:
        for entry in range(fans.sharp_starts[vertex], fans.sharp_starts[vertex + 1]):
            sharpness = fans.edge_sharpness[fans.sharp_edges[entry]]
            holds &= sharpness >= INFINITELY_SHARP or _fades_within(sharpness, least)
    return holds


@inline
def fill_grid(fans: Fans, origin: int, grid: I32_1D) -> bool:
    """False if the cell is no spline."""
    if fans.sides[origin] != 4:
        return False
    for slot in range(16):
        grid[slot] = -1
    corner = origin
    for turn in range(4):
        slot, ahead, inward = _SLOTS[turn], _STEPS[turn], _STEPS[(turn + 1) % 4]
        leading, trailing = sharpness_at(fans, corner), sharpness_at(fans, fans.previous[corner])
        if not _has_product_rule(fans, fans.vertices[corner], leading, trailing):
            return False
        grid[slot] = fans.vertices[corner]
        beside, behind = fans.nexts[fans.twins[corner]], fans.twins[fans.previous[corner]]
        if leading < INFINITELY_SHARP:
            if fans.sides[beside] != 4 or steps_of(sharpness_at(fans, beside)) != steps_of(trailing):
                return False
            grid[slot - inward] = fans.vertices[fans.nexts[beside]]
        if trailing < INFINITELY_SHARP:
            if fans.sides[behind] != 4 or steps_of(sharpness_at(fans, fans.previous[behind])) != steps_of(leading):
                return False
            grid[slot - ahead] = fans.vertices[fans.previous[behind]]
        if max(leading, trailing) < INFINITELY_SHARP:
            across = fans.nexts[fans.twins[beside]]
            if across != fans.twins[fans.previous[behind]] or fans.sides[across] != 4 or across == corner:
                return False
            grid[slot - ahead - inward] = fans.vertices[fans.nexts[fans.nexts[across]]]
        corner = fans.nexts[corner]
    return True


@kernel
def _list_grids(fans: Fans, origins: I32_1D, grids: I32_2D) -> None:
    for cell in range(len(origins)):
        fill_grid(fans, origins[cell], grids[cell])
