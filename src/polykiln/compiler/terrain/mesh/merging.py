"""Merging the two ends of an edge into one vertex, which may stand off its sample by up to the bound.

Each sample under the new vertex's triangles allows it a span of heights, so whether any will do is known exactly.
"""

import numpy as np

from polykiln.compiler.terrain.mesh.scanning import Field, Leeway, Point, doubled_area, glance_stride, narrowed
from polykiln.compiler.terrain.mesh.stars import LEAST_HEIGHT, MOST_SIDES, gather_star, is_shapely
from polykiln.compiler.terrain.mesh.triangulation import (
    FREE,
    GONE,
    NONE,
    Cavity,
    Triangulation,
    after,
    before,
    corner_of,
    fill_with_fan,
    place,
    point_of,
)
from polykiln.core.kernels import inline, kernel


def merge_vertices(field: Field, mesh: Triangulation) -> None:
    _merge_vertices(field, mesh, Cavity.with_room_for(2 * MOST_SIDES))


@inline
def _sample_at(field: Field, x: float, z: float) -> Point:
    return float(int(x)), float(int(z)), np.float64(field.heights[int(z), int(x)])


@inline
def _narrowed_by(field: Field, hub: Point, a: Point, b: Point, sample: Point, leeway: Leeway) -> Leeway:
    of_hub, of_a, of_b = doubled_area(a, b, sample), doubled_area(b, hub, sample), doubled_area(hub, a, sample)
    if (of_hub <= 0) | (min(of_a, of_b) < 0):
        return leeway
    above = of_hub * (sample[2] - hub[2]) + of_a * (sample[2] - a[2]) + of_b * (sample[2] - b[2])
    allowed = field.bound * (of_hub + of_a + of_b)
    return Leeway(max(leeway.least, (above - allowed) / of_hub), min(leeway.most, (above + allowed) / of_hub), 0.0, 0.0)


@inline
def _hub_height(
    field: Field, mesh: Triangulation, cavity: Cavity, sides: int, hub: Point, ends: tuple[Point, Point]
) -> float:
    """The best for a fan from there, or NaN. The cheapest tests come first: the shapes, and the ends' own samples."""
    leeway, area = Leeway(-field.bound, field.bound, 0.0, 0.0), 0.0
    a = point_of(mesh, cavity.ring[sides - 1])
    for side in range(sides):
        b = point_of(mesh, cavity.ring[side])
        leeway = _narrowed_by(field, hub, a, b, ends[1], _narrowed_by(field, hub, a, b, ends[0], leeway))
        if leeway.least > leeway.most or not is_shapely(hub, a, b, LEAST_HEIGHT):
            return np.nan
        a, area = b, area + doubled_area(hub, a, b)
    stride = glance_stride(area / 2)
    while True:
        for side in range(sides):
            b = point_of(mesh, cavity.ring[side])
            leeway = narrowed(field, hub, a, b, stride, leeway)
            if leeway.least > leeway.most:
                return np.nan
            a = b
        if stride == 1:
            break
        stride = 1
    # Short of the very ends, so that rounding seldom takes it past them.
    inset = (leeway.most - leeway.least) / 16
    lift = min(max(leeway.pull / leeway.weight, leeway.least + inset), leeway.most - inset)
    height = np.float64(np.float32(hub[2] + lift))
    return height if leeway.least <= height - hub[2] <= leeway.most else np.nan


@inline
def _try_edge(field: Field, mesh: Triangulation, cavity: Cavity, edge: int) -> bool:
    twin = mesh.twins[edge]
    sides = gather_star(mesh, cavity, 0, mesh.twins[before(edge)], after(twin))
    if sides:
        sides = gather_star(mesh, cavity, sides, mesh.twins[before(twin)], after(edge))
    if not sides:
        return False
    one, other = corner_of(mesh, edge), corner_of(mesh, twin)
    ends = _sample_at(field, one[0], one[1]), _sample_at(field, other[0], other[1])
    middle = _sample_at(field, (one[0] + other[0]) / 2, (one[1] + other[1]) / 2)
    for choice in range(1 if middle in ends else 0, 3):
        hub = middle if choice == 0 else ends[choice - 1]
        height = _hub_height(field, mesh, cavity, sides, hub, ends)
        if not np.isnan(height):
            kept, mesh.kinds[mesh.corners[twin]] = mesh.corners[edge], GONE
            mesh.corners[edge & ~3], mesh.corners[twin & ~3] = NONE, NONE
            place(mesh, kept, (hub[0], hub[1], height))
            fill_with_fan(mesh, cavity, sides, kept)
            return True
    return False


@kernel
def _merge_vertices(field: Field, mesh: Triangulation, cavity: Cavity) -> None:
    for vertex in range(mesh.counts[0]):
        if mesh.kinds[vertex] != FREE:
            continue
        edge = first = mesh.leaving[vertex]
        while True:
            other = mesh.corners[after(edge)]
            if other > vertex and mesh.kinds[other] == FREE and _try_edge(field, mesh, cavity, edge):
                break
            edge = mesh.twins[before(edge)]
            if edge == first:
                break
