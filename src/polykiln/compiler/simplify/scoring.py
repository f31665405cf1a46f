"""Scores every edge by its quadrics, and sorts the cheap ones."""

import numpy as np

from polykiln.compiler.simplify.bending import with_bending
from polykiln.compiler.simplify.collapse_mesh import (
    CARD_CORNER,
    CHANGED,
    IRREGULAR,
    LOCKED,
    Chunk,
    CollapseMesh,
    after,
    before,
)
from polykiln.compiler.simplify.quadrics import AREA, EMPHASIS, Quadric, best_offset, edge_quadric, moved
from polykiln.core.arrays import I32_1D, I64_1D
from polykiln.core.intrinsics import float_bits
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.vectors import Vector, dot, scale

# A key is the top 12 bits of a float32 cost: steps of 4%, which a counting sort can order.
KEY_COUNT = 4096
UNSCORED, BLOCKED, DUPLICATE = KEY_COUNT - 3, KEY_COUNT - 2, KEY_COUNT - 1
# Orders the edges of flat areas by length, above the rounding noise of float32 quadrics.
LENGTH_COST = 1e-6
# Half a card shows half a leaf, so its corners meet only when nothing else is left to give.
CARD_COST = 1e4


@inline
def key_of(work: CollapseMesh, a: int, b: int, error: float, half: Vector, least_area: float) -> int:
    if work.flags[a] & work.flags[b] & LOCKED:
        return BLOCKED
    area = work.vertices[a, AREA] + work.vertices[b, AREA]
    cost = max(error, 0.0) + LENGTH_COST * area * dot(half, half)
    cost *= 1.0 + max(work.vertices[a, EMPHASIS], work.vertices[b, EMPHASIS])
    cost *= CARD_COST if work.flags[a] & work.flags[b] & CARD_CORNER else 1.0
    return min(float_bits(np.float32(cost * (1.0 + least_area / (area + 1e-300)))) >> 19, UNSCORED - 1)


@inline
def new_offset(work: CollapseMesh, a: int, b: int, quadric: Quadric, half: Vector) -> Vector:
    """The new vertex's offset from the edge's middle."""
    if (work.flags[a] | work.flags[b]) & LOCKED:
        return scale(half, -1.0 if work.flags[a] & LOCKED else 1.0)
    return best_offset(quadric, half)


@kernel
def score_edges(start: int, stop: int, work: CollapseMesh, least_area: float, histogram: I64_1D) -> None:
    for face in range(start, stop):
        if work.faces[face, 0] < 0:
            continue
        for k in range(3):
            a, b, key = work.faces[face, k], work.faces[face, after(k)], work.keys[face, k]
            flags_a, flags_b = work.flags[a], work.flags[b]
            if a > b and not flags_a & flags_b & IRREGULAR:
                key = DUPLICATE  # the face across the edge scores it
            elif (flags_a | flags_b) & CHANGED or (
                key == BLOCKED and work.flags[work.faces[face, before(k)]] & CHANGED
            ):
                quadric, _, half = edge_quadric(work.vertices, a, b)
                if work.bending.shape[1] > 0:
                    quadric = with_bending(quadric, work.vertices, work.bending, a, b, half)
                key = key_of(work, a, b, moved(quadric, new_offset(work, a, b, quadric, half))[3], half, least_area)
            work.keys[face, k] = key
            histogram[key] += 1


@kernel
def sort_edges(chunk: Chunk, work: CollapseMesh, threshold: int, offsets: I64_1D, corners: I32_1D) -> None:
    """`offsets` is where each key's edges start in `corners`."""
    for face in range(chunk.first_face, chunk.stop_face):
        if work.faces[face, 0] >= 0:
            for k in range(3):
                key = work.keys[face, k]
                if key <= threshold:
                    corners[offsets[key]] = 4 * face + k
                    offsets[key] += 1
