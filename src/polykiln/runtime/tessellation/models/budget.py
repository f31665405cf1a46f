"""How much of the tessellator's room the models take."""

from collections.abc import Sequence

from polykiln.runtime.tessellation.models.layouts import SPLIT_LEVEL
from polykiln.runtime.tessellation.palette import PATTERN_LEVEL
from polykiln.runtime.tessellation.room import Room, Size

# Beyond the patches themselves. It is more than a 1920 by 1080 picture has use for.
_ADAPTIVE_TRIANGLES = 1_200_000
_MOST_PINNED_TRIANGLES = 8_000_000
# Adaptive levels begin to shrink before the room is full.
_SPARE = 1.2
# Far fewer than a split's parts have. Tiles are kept for every rate, not only for the one that is chosen.
_TRIANGLES_PER_TILE = 10


def size_for(room: Room, counts: Sequence[int], pins: Sequence[int], budget: int | None) -> Size:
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
    vertices = max(min(vertices, room.vertices_left), 3 * patches)
    triangles = max(min(triangles, 2 * vertices, room.triangles_left), patches)
    return Size(vertices, triangles, patches + (triangles - patches) // _TRIANGLES_PER_TILE)
