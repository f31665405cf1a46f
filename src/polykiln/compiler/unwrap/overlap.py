"""Whether a flattened chart overlaps itself.

If no face is flipped, the faces over a point are as many as the times that the rim winds around it. So it is enough
that the rim never crosses itself, and that only one of its loops runs counter-clockwise.
"""

from typing import NamedTuple

from polykiln.compiler.unwrap.plane import C128_1D, inner, outer, scaled
from polykiln.core.arrays import F64_2D, I32_1D, I64_1D
from polykiln.core.kernels import inline
from polykiln.geometry.topology import next_corner

# Two sides of a notch may be nearer than a gutter, so long as they are this share of their distance on the surface.
NOTCH_SHARE = 0.25


class Rim(NamedTuple):
    edges: I64_1D  # scratch: the chart's unlinked half-edges
    following: I64_1D  # scratch: for each vertex on the rim, the half-edge that leaves it
    vertices: I32_1D  # per corner
    positions: F64_2D
    gutter: float
    thickness: float


@inline
def is_embedded(order: I64_1D, links: I32_1D, unknowns: I32_1D, points: C128_1D, rim: Rim) -> bool:
    count = 0
    for face in order:
        for edge in range(3 * face, 3 * face + 3):
            if links[edge] < 0:
                rim.edges[count] = rim.following[unknowns[edge]] = edge
                count += 1
    edges = rim.edges[:count]
    return not _meets_itself(edges, unknowns, points, rim) and _count_outer_loops(edges, unknowns, points, rim) == 1


@inline
def _meets_itself(edges: I64_1D, unknowns: I32_1D, points: C128_1D, rim: Rim) -> bool:
    for edge in edges:
        end = next_corner(edge)
        start, along = points[edge], points[end] - points[edge]
        # Of two edges that cross, the shorter starts within this reach of the longer one's start.
        reach = 5.0 * inner(along, along) + 5.0 * rim.gutter * rim.gutter
        for other in edges:
            offset = points[other] - start
            if inner(offset, offset) > reach or other == edge or unknowns[other] == unknowns[end]:
                continue
            share = min(max(inner(offset, along) / inner(along, along), 0.0), 1.0)
            gap, apart = offset - scaled(along, share), 0.0
            for axis in range(3):
                near, far = rim.positions[rim.vertices[edge], axis], rim.positions[rim.vertices[end], axis]
                apart += (near + share * (far - near) - rim.positions[rim.vertices[other], axis]) ** 2
            if inner(gap, gap) < max(min(NOTCH_SHARE**2 * apart, rim.gutter**2), (0.1 * rim.thickness) ** 2):
                return True
            across = points[next_corner(other)] - points[other]
            straddles = outer(along, offset) * outer(along, offset + across) < 0.0
            straddled = outer(across, offset) * outer(across, offset - along) < 0.0
            if straddles and straddled and unknowns[next_corner(other)] != unknowns[edge]:
                return True
    return False


@inline
def _count_outer_loops(edges: I64_1D, unknowns: I32_1D, points: C128_1D, rim: Rim) -> int:
    count = 0
    for first in edges:
        area, vertex = 0.0, unknowns[first]
        while rim.following[vertex] >= 0:
            edge, rim.following[vertex] = rim.following[vertex], -1
            area += outer(points[edge], points[next_corner(edge)])
            vertex = unknowns[next_corner(edge)]
        count += area > 0.0
    return count
