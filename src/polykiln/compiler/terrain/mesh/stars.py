"""The triangles round a vertex, and which shapes may take their place."""

from polykiln.compiler.terrain.mesh.scanning import Point, doubled_area
from polykiln.compiler.terrain.mesh.triangulation import NONE, Cavity, Triangulation, after, before
from polykiln.core.kernels import inline

# A vertex with more neighbours stays: few such can go, and trying costs the cube of their number.
MOST_SIDES = 12
# A new triangle is at least this share as high as it is long. Its least angle is then over 7 degrees.
LEAST_HEIGHT = 0.125


@inline
def longest_squared(a: Point, b: Point, c: Point) -> float:
    """Of its edges, from above."""
    ab, bc = (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2, (b[0] - c[0]) ** 2 + (b[1] - c[1]) ** 2
    return max(ab, bc, (c[0] - a[0]) ** 2 + (c[1] - a[1]) ** 2)


@inline
def is_shapely(a: Point, b: Point, c: Point, least_height: float) -> bool:
    """And the right way up."""
    return doubled_area(a, b, c) > least_height * longest_squared(a, b, c)


@inline
def gather_star(mesh: Triangulation, cavity: Cavity, sides: int, first: int, stop: int) -> int:
    """Add the triangles round the vertex that `first` leaves, up to the edge `stop` or an outline.

    It gives the ring's new length, or 0 if there were too many.
    """
    edge = first
    for side in range(sides, sides + MOST_SIDES):
        far = after(edge)
        cavity.ring[side], cavity.beyond[side], cavity.slots[side] = mesh.corners[far], mesh.twins[far], edge >> 2
        edge = mesh.twins[before(edge)]
        if (edge == stop) | (edge == NONE):
            return side + 1
    return 0
