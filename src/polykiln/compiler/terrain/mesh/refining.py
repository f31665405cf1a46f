"""Greedy insertion into a Delaunay triangulation (Garland and Heckbert 1995), breadth first.

With no heap, a triangle is scanned only when its turn comes, and most are replaced before that. The few vertices that
a strict order would have spared go when the mesh is thinned.
"""

import numpy as np

from polykiln.compiler.terrain.mesh.scanning import Field, Point, doubled_area, worst_sample
from polykiln.compiler.terrain.mesh.triangulation import (
    FREE,
    NONE,
    PINNED,
    Cavity,
    Triangulation,
    after,
    before,
    corner_of,
    fill_with_fan,
    is_in_circle,
    join,
    place,
    set_corners,
)
from polykiln.core.arrays import BOOL_1D, BOOL_2D, I32_1D, I32_2D
from polykiln.core.kernels import inline, kernel


def refined(field: Field, pins: I32_2D, holes: BOOL_2D) -> Triangulation:
    """`pins` are a column, a row and a kind each. They hold all the border's vertices but its corners.

    They also hold every sample on a hole's outline. Neighbouring samples are always joined in a Delaunay
    triangulation, so no triangle then crosses the outline.
    """
    samples = field.heights.size
    mesh, cavity = Triangulation.with_room_for(samples), Cavity.with_room_for(2 * samples)
    stack, queue = np.empty((2, 2 * samples), np.int32)
    _refine(field, pins, holes, mesh, cavity, stack, queue, np.zeros(2 * samples, np.bool_))
    return mesh


@inline
def _add_vertex(field: Field, mesh: Triangulation, column: int, row: int, kind: int) -> Point:
    point = float(column), float(row), np.float64(field.heights[row, column])
    place(mesh, mesh.counts[0], point)
    mesh.kinds[mesh.counts[0]] = kind
    mesh.counts[0] += 1
    return point


@inline
def _start(field: Field, mesh: Triangulation) -> None:
    rows, columns = field.heights.shape
    for corner in range(4):
        _add_vertex(field, mesh, (columns - 1) * (0 < corner < 3), (rows - 1) * (corner > 1), PINNED)
    for edge in range(8):
        mesh.twins[edge] = NONE
    set_corners(mesh, 0, 0, 1, 2)
    set_corners(mesh, 1, 0, 2, 3)
    join(mesh, 2, 4)
    mesh.counts[1] = 2


@inline
def _walk_to(mesh: Triangulation, triangle: int, point: Point) -> int:
    edge, passed = 4 * triangle, 0
    while passed < 3:
        if doubled_area(corner_of(mesh, edge), corner_of(mesh, after(edge)), point) < 0:
            edge, passed = mesh.twins[edge], 0
        edge, passed = after(edge), passed + 1
    return edge >> 2


@inline
def _insert(mesh: Triangulation, cavity: Cavity, stack: I32_1D, triangle: int, point: Point) -> int:
    """The newest vertex replaces the triangles whose circles hold it. How many took their place, in `cavity.slots`."""
    stack[0], stack[1], stack[2] = 4 * triangle + 2, 4 * triangle + 1, 4 * triangle
    cavity.slots[0] = triangle
    depth, emptied, sides = 3, 1, 0
    while depth:
        depth -= 1
        edge = stack[depth]
        twin = mesh.twins[edge]
        if twin != NONE and is_in_circle(
            corner_of(mesh, twin), corner_of(mesh, edge), corner_of(mesh, before(twin)), point
        ):
            stack[depth], stack[depth + 1], cavity.slots[emptied] = before(twin), after(twin), twin >> 2
            depth, emptied = depth + 2, emptied + 1
        else:
            cavity.ring[sides], cavity.beyond[sides] = mesh.corners[edge], twin
            sides += 1
    cavity.slots[emptied], cavity.slots[emptied + 1] = mesh.counts[1], mesh.counts[1] + 1
    taken = fill_with_fan(mesh, cavity, sides, mesh.counts[0] - 1)
    mesh.counts[1] += taken - emptied
    return taken


@inline
def _is_in_hole(holes: BOOL_2D, a: Point, b: Point, c: Point) -> bool:
    return len(holes) > 0 and holes[int((a[1] + b[1] + c[1]) / 3), int((a[0] + b[0] + c[0]) / 3)]


@inline
def _cut_holes(mesh: Triangulation, holes: BOOL_2D) -> None:
    for first in range(0, 4 * mesh.counts[1], 4):
        if _is_in_hole(holes, corner_of(mesh, first), corner_of(mesh, first + 1), corner_of(mesh, first + 2)):
            mesh.corners[first] = NONE
            for edge in range(first, first + 3):
                if mesh.twins[edge] != NONE:
                    mesh.twins[mesh.twins[edge]] = NONE
        else:
            set_corners(mesh, first >> 2, mesh.corners[first], mesh.corners[first + 1], mesh.corners[first + 2])


@kernel
def _refine(
    field: Field,
    pins: I32_2D,
    holes: BOOL_2D,
    mesh: Triangulation,
    cavity: Cavity,
    stack: I32_1D,
    queue: I32_1D,
    is_queued: BOOL_1D,
) -> None:
    _start(field, mesh)
    for pin in range(len(pins)):
        point = _add_vertex(field, mesh, pins[pin, 0], pins[pin, 1], pins[pin, 2])
        _insert(mesh, cavity, stack, _walk_to(mesh, mesh.counts[1] - 1, point), point)
    head, tail = 0, int(mesh.counts[1])
    for triangle in range(tail):
        queue[triangle], is_queued[triangle] = triangle, True
    while head != tail:
        triangle = queue[head]
        head, is_queued[triangle] = head + 1 if head + 1 < len(queue) else 0, False
        a, b, c = corner_of(mesh, 4 * triangle), corner_of(mesh, 4 * triangle + 1), corner_of(mesh, 4 * triangle + 2)
        # Half a cell covers no sample but its corners (Pick's theorem).
        if doubled_area(a, b, c) == 1 or _is_in_hole(holes, a, b, c):
            continue
        column, row = worst_sample(field, a, b, c)
        if column < 0:
            continue
        for slot in range(_insert(mesh, cavity, stack, triangle, _add_vertex(field, mesh, column, row, FREE))):
            made = cavity.slots[slot]
            if not is_queued[made]:
                queue[tail], is_queued[made] = made, True
                tail = tail + 1 if tail + 1 < len(queue) else 0
    if len(holes):
        _cut_holes(mesh, holes)
