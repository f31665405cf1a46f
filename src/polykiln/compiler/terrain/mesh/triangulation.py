"""Triangles over a chunk's samples, which are edited by emptying a cavity and filling it again.

Triangle t has the edges 4t to 4t + 2, each named for the corner that it leaves. Its area in x and z is positive.
"""

from typing import NamedTuple

import numpy as np

from polykiln.compiler.terrain.mesh.scanning import Point, doubled_area
from polykiln.core.arrays import F32_2D, I32_1D, U8_1D
from polykiln.core.kernels import inline

NONE = -1
# What a sample or a vertex is. One that is sliding lies on a straight run of a hole's outline, and may be left out.
FREE, SLIDING, PINNED, GONE = 0, 1, 2, 3


class Triangulation(NamedTuple):
    points: F32_2D  # x and z in cells, and the height
    kinds: U8_1D
    leaving: I32_1D  # an edge from each vertex
    corners: I32_1D  # the first of a triangle that is gone is NONE
    twins: I32_1D
    counts: I32_1D  # of vertices and of triangles, with those that are gone

    @staticmethod
    def with_room_for(samples: int) -> "Triangulation":
        corners, twins = np.empty((2, 8 * samples), np.int32)
        points, kinds = np.empty((samples, 3), np.float32), np.empty(samples, np.uint8)
        return Triangulation(points, kinds, np.empty(samples, np.int32), corners, twins, np.zeros(2, np.int32))


class Cavity(NamedTuple):
    """A polygon, in order, and the triangles that it held."""

    ring: I32_1D
    beyond: I32_1D  # the twin of the edge from each vertex of the ring to the next
    slots: I32_1D

    @staticmethod
    def with_room_for(sides: int) -> "Cavity":
        return Cavity(*np.empty((3, sides), np.int32))


@inline
def after(edge: int) -> int:
    return edge - 2 if edge & 2 else edge + 1


@inline
def before(edge: int) -> int:
    return edge - 1 if edge & 3 else edge + 2


@inline
def point_of(mesh: Triangulation, vertex: int) -> Point:
    at = np.uint32(vertex)
    return np.float64(mesh.points[at, 0]), np.float64(mesh.points[at, 1]), np.float64(mesh.points[at, 2])


@inline
def corner_of(mesh: Triangulation, edge: int) -> Point:
    return point_of(mesh, mesh.corners[np.uint32(edge)])


@inline
def place(mesh: Triangulation, vertex: int, point: Point) -> None:
    mesh.points[vertex, 0], mesh.points[vertex, 1], mesh.points[vertex, 2] = point


@inline
def join(mesh: Triangulation, edge: int, twin: int) -> None:
    mesh.twins[np.uint32(edge)] = twin
    if twin != NONE:
        mesh.twins[np.uint32(twin)] = edge


@inline
def set_corners(mesh: Triangulation, triangle: int, a: int, b: int, c: int) -> None:
    edge = 4 * triangle
    mesh.corners[np.uint32(edge)], mesh.corners[np.uint32(edge + 1)], mesh.corners[np.uint32(edge + 2)] = a, b, c
    mesh.leaving[np.uint32(a)], mesh.leaving[np.uint32(b)], mesh.leaving[np.uint32(c)] = edge, edge + 1, edge + 2


@inline
def fill_with_fan(mesh: Triangulation, cavity: Cavity, sides: int, hub: int) -> int:
    """How many slots it took. A hub on the chunk's border has no triangle with the side that it lies on."""
    taken, first, previous = 0, NONE, NONE
    for side in range(sides):
        a, b = cavity.ring[side], cavity.ring[side + 1 if side + 1 < sides else 0]
        beyond = cavity.beyond[side]
        if beyond == NONE and doubled_area(point_of(mesh, a), point_of(mesh, b), point_of(mesh, hub)) == 0:
            previous = NONE
            continue
        edge = 4 * cavity.slots[taken]
        set_corners(mesh, edge >> 2, a, b, hub)
        join(mesh, edge, beyond)
        mesh.twins[edge + 1] = NONE
        join(mesh, edge + 2, previous)
        first = edge + 2 if side == 0 else first
        taken, previous = taken + 1, edge + 1
    if first != NONE:
        join(mesh, first, previous)
    return taken


@inline
def is_in_circle(a: Point, b: Point, c: Point, point: Point) -> bool:
    """Strictly. It is exact, since a chunk's coordinates are small whole numbers."""
    ax, az, bx, bz = a[0] - point[0], a[1] - point[1], b[0] - point[0], b[1] - point[1]
    cx, cz = c[0] - point[0], c[1] - point[1]
    from_a, from_b = (ax * ax + az * az) * (bx * cz - cx * bz), (bx * bx + bz * bz) * (cx * az - ax * cz)
    return from_a + from_b + (cx * cx + cz * cz) * (ax * bz - bx * az) > 0
