"""The part of the pools that the tessellator fills in each frame."""

from collections.abc import Sequence
from typing import NamedTuple

from polykiln.gpu.context import Gpu
from polykiln.runtime.layouts import VERTEX
from polykiln.runtime.pieces import Pools
from polykiln.runtime.tessellation.layouts import PATTERN_LEVEL, SPLIT_LEVEL

# Beyond the patches themselves. It is more than a 1920 by 1080 picture has use for.
_ADAPTIVE_TRIANGLES = 1_200_000
_MOST_PINNED_TRIANGLES = 8_000_000
# Adaptive levels begin to shrink before the room is full.
_SPARE = 1.2
_TRIANGLES_PER_TILE = 8


class Room(NamedTuple):
    first_vertex: int
    vertex_room: int
    first_index: int
    first_kept_index: int  # of as many again, for what a pass's culling keeps
    triangle_room: int
    tile_room: int

    @property
    def vertex_bytes(self) -> int:
        return self.vertex_room * VERTEX.dtype.itemsize

    @property
    def index_bytes(self) -> int:
        return 24 * self.triangle_room


def reserve_room(gpu: Gpu, pools: Pools, counts: Sequence[int], pins: Sequence[int], budget: int | None) -> Room:
    """For instances with so many patches, and these pins or 0. Every patch always has room to be drawn whole."""
    vertices = triangles = 0
    for count, pin in zip(counts, pins, strict=True):
        side = 1
        while pin > side << PATTERN_LEVEL:
            side <<= SPLIT_LEVEL
        segments = max(-(-pin // side), 1)
        vertices += count * side**2 * (segments + 1) * (segments + 2) // 2
        triangles += count * (side * segments) ** 2
    patches, adaptive = sum(counts), 0 if all(pins) else _ADAPTIVE_TRIANGLES
    most = max(_MOST_PINNED_TRIANGLES, 3 * patches)
    vertices, triangles = (round(_SPARE * min(each, most)) + adaptive for each in (vertices, triangles))
    if budget is not None:
        vertices, triangles = min(vertices, budget + 2 * patches), max(min(triangles, budget), patches)
    vertices = max(min(vertices, gpu.largest_buffer // VERTEX.dtype.itemsize - pools.vertex_count), 3 * patches)
    triangles = max(min(triangles, 2 * vertices, (gpu.largest_buffer - 4 * pools.index_count) // 24), patches)
    return Room(
        pools.reserve_vertices(vertices),
        vertices,
        pools.reserve_indices(3 * triangles),
        pools.reserve_indices(3 * triangles),
        triangles,
        patches + (triangles - patches) // _TRIANGLES_PER_TILE,
    )
