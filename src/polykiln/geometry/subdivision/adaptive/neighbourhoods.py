"""What shapes a polygon's limit: the vertices of its ring, and a key that is equal where the topology is.

A cell is a polygon with one of its corners as the origin, and is named by that corner.
"""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, I32_1D, I32_2D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import INFINITELY_SHARP
from polykiln.geometry.grouping import group_by_key
from polykiln.geometry.subdivision.adaptive.limits import MOST_RING, TooCostly
from polykiln.geometry.subdivision.topology import Topology

# An odd number with well-mixed bits: 2**64 over the golden ratio, as a signed word.
_MIXER = -7046029254386353131
# Sharpness is compared in steps this fine, which hide the rounding of Chaikin's averages.
_STEPS_PER_SHARPNESS = 65_536
# Round a quad in its 4 by 4 points: each corner's slot, and the step along the edge that leaves it.
_SLOTS, _STEPS = (5, 6, 10, 9), (1, 4, -1, -4)


class Fans(NamedTuple):
    # By corner. Its edge leads to the next corner.
    vertices: I32_1D
    nexts: I32_1D
    previous: I32_1D
    sides: I32_1D  # of its polygon
    twins: I32_1D  # the corner whose edge runs the other way; -1 unless its edge has just those two
    edges: I32_1D
    # By edge.
    edge_sharpness: F32_1D
    # By vertex.
    vertex_sharpness: F32_1D
    infinite_counts: I32_1D
    soft_counts: I32_1D  # of semi-sharp edges
    soft_means: F32_1D  # their mean sharpness, under Chaikin's rule; else 0
    is_uneven: BOOL_1D  # under Chaikin's rule, they do not all decay by one
    sharp_starts: I32_1D
    # The sharp edges at each vertex, and their other ends.
    sharp_edges: I32_1D
    sharp_ends: I32_1D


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


def fans_of(topology: Topology) -> Fans:
    edges, count, every = topology.corner_edges, topology.vertex_count, np.arange(len(topology.corners))
    has_two = topology.edge_face_counts[edges] == 2
    others = np.where(has_two, np.bincount(edges, every)[edges] - every, every).astype(np.int32)
    is_paired = topology.corners[others] != topology.corners
    sharp = np.flatnonzero(topology.edge_sharpness > 0).astype(np.int32)
    hubs, tips = topology.edges[sharp].ravel(), topology.edges[sharp, ::-1].ravel()
    sharpness = np.repeat(topology.edge_sharpness[sharp], 2)
    is_soft = sharpness < INFINITELY_SHARP
    soft_counts = np.bincount(hubs[is_soft], minlength=count)
    means, is_uneven = np.zeros(count, np.float32), np.zeros(count, np.bool_)
    if topology.is_chaikin:
        means[:] = np.bincount(hubs, sharpness * is_soft, count) / soft_counts.clip(1)
        is_uneven[hubs[is_soft & (np.abs(sharpness - means[hubs]) > 1 / _STEPS_PER_SHARPNESS)]] = True
        is_uneven[hubs[is_soft & is_uneven[tips]]] = True
    starts, spokes = group_by_key(hubs, count)
    return Fans(
        topology.corners,
        topology.next_corners,
        topology.previous_corners,
        topology.face_sizes[topology.corner_faces],
        np.where(is_paired, others, np.int32(-1)),
        edges,
        topology.edge_sharpness,
        topology.vertex_sharpness,
        np.bincount(hubs[~is_soft], minlength=count).astype(np.int32),
        soft_counts.astype(np.int32),
        means,
        is_uneven,
        starts,
        sharp[spokes // 2],
        tips[spokes],
    )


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


def grids_of(fans: Fans, origins: Array) -> I32_2D:
    """The 16 points of cells that are splines, with -1 for those beyond an infinitely sharp side."""
    grids = np.empty((len(origins), 16), np.int32)
    _list_grids(fans, origins.astype(np.int32), grids)
    return grids


def _new_walk(fans: Fans) -> _Walk:
    return _Walk(
        *(np.zeros(size, np.int32) for size in (MOST_RING, len(fans.soft_counts), len(fans.edge_sharpness), 2))
    )


@inline
def _mixed(key: int, word: int) -> int:
    return ((key ^ (key >> 29)) + word + 1) * _MIXER


@inline
def _steps(sharpness: float) -> int:
    return math.ceil(sharpness * _STEPS_PER_SHARPNESS - 0.25)


@inline
def _sharpness_at(fans: Fans, corner: int) -> float:
    sharpness: float = fans.edge_sharpness[fans.edges[corner]]
    return sharpness


@inline
def _is_pinned(fans: Fans, vertex: int) -> bool:
    return bool(fans.vertex_sharpness[vertex] >= INFINITELY_SHARP or fans.infinite_counts[vertex] > 2)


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
    key = _mixed(key, _steps(sharpness))
    if 0 < sharpness < INFINITELY_SHARP and fans.soft_means[far_end] > 0:
        key = _mixed(_mixed(key, _steps(fans.soft_means[far_end])), fans.soft_counts[far_end])
    return key


@inline
def _with_fan(key: int, fans: Fans, origin: int, walk: _Walk) -> int:
    """Polygons past an infinitely sharp edge are left out, unless the vertex is a dart."""
    vertex = fans.vertices[origin]
    is_pinned = _is_pinned(fans, vertex)
    is_cut = is_pinned or fans.infinite_counts[vertex] > 1
    key = _mixed(key, -2 if is_pinned else _steps(fans.vertex_sharpness[vertex]))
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


@inline
def _fades_within(sharpness: float, other: float) -> bool:
    """It is gone a whole step before the other, or with the same blend."""
    return math.ceil(sharpness) < math.ceil(other) or _steps(sharpness) == _steps(other)


@inline
def _has_product_rule(fans: Fans, vertex: int, leading: float, trailing: float) -> bool:
    """Whether, at every level, the vertex moves as the product of two curves' rules would move it."""
    least = min(leading, trailing)
    if least >= INFINITELY_SHARP:
        return _is_pinned(fans, vertex)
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
def _fill_grid(fans: Fans, origin: int, grid: I32_1D) -> bool:
    """False if the cell is no spline."""
    if fans.sides[origin] != 4:
        return False
    for slot in range(16):
        grid[slot] = -1
    corner = origin
    for turn in range(4):
        slot, ahead, inward = _SLOTS[turn], _STEPS[turn], _STEPS[(turn + 1) % 4]
        leading, trailing = _sharpness_at(fans, corner), _sharpness_at(fans, fans.previous[corner])
        if not _has_product_rule(fans, fans.vertices[corner], leading, trailing):
            return False
        grid[slot] = fans.vertices[corner]
        beside, behind = fans.nexts[fans.twins[corner]], fans.twins[fans.previous[corner]]
        if leading < INFINITELY_SHARP:
            if fans.sides[beside] != 4 or _steps(_sharpness_at(fans, beside)) != _steps(trailing):
                return False
            grid[slot - inward] = fans.vertices[fans.nexts[beside]]
        if trailing < INFINITELY_SHARP:
            if fans.sides[behind] != 4 or _steps(_sharpness_at(fans, fans.previous[behind])) != _steps(leading):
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
def _describe(fans: Fans, origins: I32_1D, walk: _Walk, grid: I32_1D, cells: Cells) -> None:
    for cell in range(len(origins)):
        origin = origins[cell]
        cells.is_spline[cell] = cells.is_spline[cell] and _fill_grid(fans, origin, grid)
        if cells.is_spline[cell]:
            key, second = -1, fans.nexts[origin]
            for side, corner in enumerate((fans.previous[origin], second, origin, fans.nexts[second])):
                cells.sharpness[cell, side] = _sharpness_at(fans, corner)
                key = _mixed(key, _steps(_sharpness_at(fans, corner)))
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


@kernel
def _list_grids(fans: Fans, origins: I32_1D, grids: I32_2D) -> None:
    for cell in range(len(origins)):
        _fill_grid(fans, origins[cell], grids[cell])
