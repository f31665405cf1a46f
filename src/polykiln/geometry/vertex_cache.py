"""Triangle order for a GPU's vertex cache: Tipsify (Sander, Nehab and Barczak 2007)."""

import numpy as np

from polykiln.core.arrays import BOOL_1D, I32_1D, I32_2D
from polykiln.core.kernels import kernel

# GPUs reuse vertices within batches of about 32, which behaves much like a queue of 16.
CACHE_SIZE = 16


def cache_order(faces: I32_2D, vertex_count: int) -> I32_1D:
    """A permutation of the faces under which most vertices are still cached when they are needed again."""
    order = np.empty(len(faces), np.int32)
    first_corner = np.full(vertex_count, -1, np.int32)
    waiting, cached_at = np.zeros((2, vertex_count), np.int32)
    next_corner, recent = np.empty((2, faces.size), np.int32)
    drawn = np.zeros(len(faces), np.bool_)
    _draw_fans(faces.reshape(-1), first_corner, next_corner, waiting, cached_at, recent, drawn, order)
    return order


@kernel
def _draw_fans(
    corners: I32_1D,
    first_corner: I32_1D,
    next_corner: I32_1D,
    waiting: I32_1D,
    cached_at: I32_1D,
    recent: I32_1D,
    drawn: BOOL_1D,
    order: I32_1D,
) -> None:
    """Draw all faces round one vertex, then move to the oldest neighbour whose own fan still fits in the cache."""
    for corner in range(len(corners) - 1, -1, -1):
        next_corner[corner], first_corner[corners[corner]] = first_corner[corners[corner]], corner
        waiting[corners[corner]] += 1
    clock, count, top, unvisited, hub = CACHE_SIZE + 1, 0, 0, 0, -1
    while count < len(order):
        while hub < 0 or waiting[hub] == 0:  # a dead end: go back, or else on to a new region
            if top > 0:
                top -= 1
                hub = recent[top]
            else:
                hub, unvisited = unvisited, unvisited + 1
        fan_start, corner = top, first_corner[hub]
        while corner >= 0:
            face = corner // 3
            if not drawn[face]:
                drawn[face], order[count] = True, face
                count += 1
                for each in range(3 * face, 3 * face + 3):
                    vertex = corners[each]
                    recent[top] = vertex
                    top += 1
                    waiting[vertex] -= 1
                    if clock - cached_at[vertex] > CACHE_SIZE:
                        cached_at[vertex] = clock
                        clock += 1
            corner = next_corner[corner]
        hub, best = -1, -1
        for slot in range(fan_start, top):
            vertex = recent[slot]
            age = clock - cached_at[vertex]
            score = age if age + 2 * waiting[vertex] <= CACHE_SIZE else 0
            if waiting[vertex] > 0 and score > best:
                hub, best = vertex, score
