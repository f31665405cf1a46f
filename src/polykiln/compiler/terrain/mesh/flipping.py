"""Flipping edges towards the Delaunay triangulation wherever the bound allows, which rounds out thin triangles."""

from polykiln.compiler.terrain.mesh.scanning import Field, fits
from polykiln.compiler.terrain.mesh.triangulation import (
    NONE,
    Triangulation,
    after,
    before,
    is_in_circle,
    join,
    point_of,
    set_corners,
)
from polykiln.core.kernels import kernel


@kernel
def flip_edges(field: Field, mesh: Triangulation) -> None:
    corners, twins = mesh.corners, mesh.twins
    for edge in range(4 * mesh.counts[1]):
        if edge & 3 == 3 or corners[edge & ~3] == NONE or twins[edge] < edge:
            continue
        twin = twins[edge]
        start, end, left, right = corners[edge], corners[twin], corners[before(edge)], corners[before(twin)]
        a, b, c, d = point_of(mesh, start), point_of(mesh, end), point_of(mesh, left), point_of(mesh, right)
        if is_in_circle(a, b, c, d) and fits(field, c, a, d) and fits(field, d, b, c):
            beyond = twins[before(edge)], twins[after(twin)], twins[before(twin)], twins[after(edge)]
            one, other = edge & ~3, twin & ~3
            set_corners(mesh, one >> 2, left, start, right)
            set_corners(mesh, other >> 2, right, end, left)
            for side in range(4):
                join(mesh, (one if side < 2 else other) + (side & 1), beyond[side])
            join(mesh, one + 2, other + 2)
