"""What shapes a polygon's limit: the vertices of its ring, and a key that is equal where the topology is.

A cell is a polygon with one of its corners as the origin, and is named by that corner.
"""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_2D, I32_1D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import INFINITELY_SHARP
from polykiln.geometry.subdivision.adaptive.fans import Fans, is_pinned_at, sharpness_at, steps_of
from polykiln.geometry.subdivision.adaptive.limits import MOST_RING, TooCostly
from polykiln.geometry.subdivision.adaptive.splines import fill_grid

# An odd number with well-mixed bits: 2**64 over the golden ratio, as a signed word.
_MIXER = -7046029254386353131


class Cells(NamedTuple):
    keys: I64_1D
    ring_sizes: I32_1D
    is_spline: BOOL_1D
    sharpness: F32_2D  # of a spline


class _Walk(NamedTuple):
    ring: I32_1D
    slots: I32_1D  # by vertex; stale unless `ring` agrees
    edge_walks: I32_1D  # the last walk round a vertex that met each edge
    counters: I32_1D  # the ring's size, and the number of this walk


def describe(fans: Fans, origins: Array, may_be_spline: Array | bool = True) -> Cells:
    count = len(origins)
    cells = Cells(
        np.zeros(count, np.int64),
        np.zeros(count, np.int32),
        np.full(count, may_be_spline),
        np.zeros((count, 4), np.float32),
    )
    _describe(fans, origins.astype(np.int32), _new_walk(fans), np.zeros(16, np.int32), cells)
    if cells.ring_sizes.max(initial=0) > MOST_RING:
        raise TooCostly(
            f"a face is shaped by more than {MOST_RING:,} vertices. Lower the highest valence, or split the polygon."
        )
    return cells


def rings_of(fans: Fans, origins: Array, sizes: Array) -> I32_1D:
    """End to end, for cells that are not splines. Each begins with its polygon's own vertices."""
    rings = np.empty(sizes.sum(), np.int32)
    _list_rings(fans, origins.astype(np.int32), _new_walk(fans), rings)
    return rings


def _new_walk(fans: Fans) -> _Walk:
    return _Walk(
        *(np.zeros(size, np.int32) for size in (MOST_RING, len(fans.soft_counts), len(fans.edge_sharpness), 2))
    )


@inline
def _mixed(key: int, word: int) -> int:
    return ((key ^ (key >> 29)) + word + 1) * _MIXER


@inline
def _slot_of(walk: _Walk, vertex: int) -> int:
    slot: int = walk.slots[vertex]
    size: int = walk.counters[0]
    if slot < size and walk.ring[slot] == vertex:
        return slot
    if size < MOST_RING:
        walk.ring[size], walk.slots[vertex] = vertex, size
    walk.counters[0] = size + 1
    return size


@inline
def _with_polygon(key: int, fans: Fans, corner: int, walk: _Walk) -> int:
    key = _mixed(key, fans.sides[corner])
    for _ in range(fans.sides[corner]):
        key = _mixed(key, _slot_of(walk, fans.vertices[corner]))
        corner = fans.nexts[corner]
    return key


@inline
def _with_edge(key: int, fans: Fans, edge: int, far_end: int) -> int:
    sharpness = fans.edge_sharpness[edge]
    key = _mixed(key, steps_of(sharpness))
    if 0 < sharpness < INFINITELY_SHARP and fans.soft_means[far_end] > 0:
        key = _mixed(_mixed(key, steps_of(fans.soft_means[far_end])), fans.soft_counts[far_end])
    return key


@inline
def _with_fan(key: int, fans: Fans, origin: int, walk: _Walk) -> int:
    """Polygons past an infinitely sharp edge are left out, unless the vertex is a dart."""
    vertex = fans.vertices[origin]
    is_pinned = is_pinned_at(fans, vertex)
    is_cut = is_pinned or fans.infinite_counts[vertex] > 1
    key = _mixed(key, -2 if is_pinned else steps_of(fans.vertex_sharpness[vertex]))
    walk.counters[1] += 1
    for is_backward in (False, True):
        corner, is_closed = origin, False
        while not is_closed and walk.counters[0] <= MOST_RING:
            leaving = fans.previous[corner] if is_backward else corner
            edge, twin = fans.edges[leaving], fans.twins[leaving]
            walk.edge_walks[edge] = walk.counters[1]
            key = _with_edge(key, fans, edge, fans.vertices[leaving if is_backward else fans.nexts[corner]])
            if twin < 0 or (is_cut and fans.edge_sharpness[edge] >= INFINITELY_SHARP):
                break
            corner = twin if is_backward else fans.nexts[twin]
            is_closed = corner == origin
            key = _with_polygon(key, fans, corner, walk)
        key = _mixed(key, -3 - is_closed)
        if is_closed:
            break
    if is_pinned and fans.soft_means[vertex] == 0:
        return key
    # Sharp edges in other sectors still choose the vertex's rule, and enter Chaikin's average.
    for entry in range(fans.sharp_starts[vertex], fans.sharp_starts[vertex + 1]):
        edge = fans.sharp_edges[entry]
        if walk.edge_walks[edge] != walk.counters[1]:
            key = _with_edge(key, fans, edge, fans.sharp_ends[entry])
            if not is_pinned and fans.edge_sharpness[edge] >= INFINITELY_SHARP:
                key = _mixed(key, _slot_of(walk, fans.sharp_ends[entry]))
    return key


@inline
def _walk_ring(fans: Fans, origin: int, walk: _Walk) -> int:
    walk.counters[0] = 0
    key, corner = _with_polygon(0, fans, origin, walk), origin
    for _ in range(fans.sides[origin]):
        key = _with_fan(key, fans, corner, walk)
        corner = fans.nexts[corner]
    return key


@kernel
def _describe(fans: Fans, origins: I32_1D, walk: _Walk, grid: I32_1D, cells: Cells) -> None:
    for cell in range(len(origins)):
        origin = origins[cell]
        cells.is_spline[cell] = cells.is_spline[cell] and fill_grid(fans, origin, grid)
        if cells.is_spline[cell]:
            key, second = -1, fans.nexts[origin]
            for side, corner in enumerate((fans.previous[origin], second, origin, fans.nexts[second])):
                cells.sharpness[cell, side] = sharpness_at(fans, corner)
                key = _mixed(key, steps_of(sharpness_at(fans, corner)))
            cells.keys[cell], cells.ring_sizes[cell] = key, 16
        else:
            cells.keys[cell] = _walk_ring(fans, origin, walk)
            cells.ring_sizes[cell] = walk.counters[0]
            if walk.counters[0] > MOST_RING:  # the cage is refused, so the rest are not needed
                return


@kernel
def _list_rings(fans: Fans, origins: I32_1D, walk: _Walk, rings: I32_1D) -> None:
    filled = 0
    for cell in range(len(origins)):
        _walk_ring(fans, origins[cell], walk)
        for slot in range(walk.counters[0]):
            rings[filled + slot] = walk.ring[slot]
        filled += walk.counters[0]
