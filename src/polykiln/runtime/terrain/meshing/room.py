"""The part of the pools that a terrain's triangles fill in each frame."""

from typing import NamedTuple

from polykiln.runtime.layouts import VERTEX
from polykiln.runtime.pieces import Pools
from polykiln.runtime.terrain.meshing.ways import Way

# One for the view, and one for the cascades, which share theirs if they would not fit side by side.
_LISTS = 2


class Room(NamedTuple):
    first_vertex: int
    vertex_room: int
    first_index: int
    index_room: int
    patch_room: int
    split_room: int


def reserve_room(pools: Pools, way: Way, byte_count: int) -> Room:
    points, indices = len(way.pattern.points), _LISTS * way.pattern.triangles.size
    splits = max(byte_count // (points * VERTEX.dtype.itemsize + 4 * indices) // way.growth, 2) - 1
    patches = way.growth * (1 + splits)
    vertex_room, index_room = patches * points, patches * indices
    return Room(
        pools.reserve_vertices(vertex_room), vertex_room, pools.reserve_indices(index_room), index_room, patches, splits
    )
