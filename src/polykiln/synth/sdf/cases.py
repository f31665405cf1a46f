"""How the surface passes through one cell: the loops of crossed edges, each of which gets a vertex (Nielson 2004).

Corner `c` is at (c >> 2 & 1, c >> 1 & 1, c & 1). Edge `4 * axis + 2 * u + v` runs along `axis`, at `u` on the next axis
and `v` on the one after. Face `2 * axis + side` lies across `axis`. A case has bit `c` set if that corner is inside,
and bit `8 + face` if the face has just two opposite corners inside, and they are joined across it.
"""

import functools
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import U8_1D, U8_2D

NO_LOOP = 255


class Cases(NamedTuple):
    loops: U8_2D  # by case and edge
    loop_counts: U8_1D
    doubled_faces: U8_1D  # a bit for each face that one loop crosses twice
    open_faces: U8_1D  # by the corners' bits alone: a bit for each face that could be joined either way


def _corner(axis: int, along: int, u: int, v: int) -> int:
    return along << 2 - axis | u << 2 - (axis + 1) % 3 | v << 2 - (axis + 2) % 3


@functools.cache
def cases() -> Cases:
    edge_between = {}
    for axis, u, v in np.ndindex(3, 2, 2):
        ends = _corner(axis, 0, u, v), _corner(axis, 1, u, v)
        edge_between[ends] = edge_between[ends[::-1]] = 4 * axis + 2 * u + v
    rings = [[_corner(face // 2, face % 2, u, v) for u, v in ((0, 0), (1, 0), (1, 1), (0, 1))] for face in range(6)]
    sides = [[edge_between[ring[at - 1], ring[at]] for at in range(4)] for ring in rings]
    counts, doubled_faces = np.zeros((2, 1 << 14), np.uint8)
    table = Cases(np.full((1 << 14, 12), NO_LOOP, np.uint8), counts, doubled_faces, np.zeros(256, np.uint8))
    for corners in range(256):
        inside = [[corners >> corner & 1 for corner in ring] for ring in rings]
        crossed = [[sides[face][at] for at in range(4) if ins[at - 1] != ins[at]] for face, ins in enumerate(inside)]
        table.open_faces[corners] = open_faces = sum(1 << face for face in range(6) if len(crossed[face]) == 4)
        for joins in (joins for joins in range(64) if not joins & ~open_faces):
            loop_of = {edge: edge for edges in crossed for edge in edges}
            for face, edges in enumerate(crossed):
                # Sides 0 and 1 meet at the ring's first corner. The surface cuts off the corners that are not joined.
                turned = edges[1:] + edges[:1] if inside[face][0] == joins >> face & 1 else edges
                for first, second in zip(turned[::2], turned[1::2], strict=True):
                    pair = loop_of[first], loop_of[second]
                    loop_of = {edge: min(pair) if loop in pair else loop for edge, loop in loop_of.items()}
            case, names = corners | joins << 8, sorted(set(loop_of.values()))
            table.loops[case, list(loop_of)] = [names.index(loop) for loop in loop_of.values()]
            table.loop_counts[case] = len(names)
            is_doubled = (len(edges) == 4 and len({loop_of[edge] for edge in edges}) == 1 for edges in crossed)
            table.doubled_faces[case] = sum(doubled << face for face, doubled in enumerate(is_doubled))
    return table
