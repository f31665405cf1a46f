"""Removing vertices whose neighbours can be joined, in any way, by triangles that keep the bound."""

from typing import NamedTuple

import numpy as np

from polykiln.compiler.terrain.mesh.scanning import Field, Point, doubled_area, fits
from polykiln.compiler.terrain.mesh.stars import LEAST_HEIGHT, MOST_SIDES, gather_star, is_shapely, longest_squared
from polykiln.compiler.terrain.mesh.triangulation import (
    GONE,
    NONE,
    PINNED,
    SLIDING,
    Cavity,
    Triangulation,
    after,
    before,
    join,
    point_of,
    set_corners,
)
from polykiln.core.arrays import I32_2D
from polykiln.core.kernels import inline, kernel

_UNKNOWN, _IMPOSSIBLE = -1, -2


class _Search(NamedTuple):
    apexes: I32_2D  # for the ring from one vertex to a later one: the third corner of the triangle on that chord
    stack: I32_2D


def remove_vertices(field: Field, mesh: Triangulation) -> None:
    most = MOST_SIDES + 1
    search = _Search(np.empty((most, most), np.int32), np.empty((most, 3), np.int32))
    _remove_vertices(field, mesh, Cavity.with_room_for(most), search)


@inline
def _gather(mesh: Triangulation, cavity: Cavity, vertex: int) -> tuple[int, int]:
    """How many sides the ring has, and how many triangles it held. On an outline, a straight side closes it."""
    first = mesh.leaving[vertex]
    if mesh.kinds[vertex] != SLIDING:
        sides = gather_star(mesh, cavity, 0, first, first)
        return sides, sides
    while mesh.twins[first] != NONE:
        first = after(mesh.twins[first])
    held = gather_star(mesh, cavity, 0, first, NONE)
    if held == 0:
        return 0, 0
    last = 4 * cavity.slots[held - 1]
    while mesh.corners[last] != vertex:
        last += 1
    cavity.ring[held], cavity.beyond[held] = mesh.corners[before(last)], NONE
    return held + 1, held


@inline
def _least_height(mesh: Triangulation, cavity: Cavity, sides: int, vertex: int) -> float:
    """An outline starts as a fan of slivers, which widen a step at a time. There it is enough to be no thinner."""
    least, hub = LEAST_HEIGHT, point_of(mesh, vertex)
    for side in range(sides - 1 if mesh.kinds[vertex] == SLIDING else 0):
        a, b = point_of(mesh, cavity.ring[side]), point_of(mesh, cavity.ring[side + 1])
        least = min(least, 0.99 * doubled_area(hub, a, b) / longest_squared(hub, a, b))
    return least


@inline
def _misses(field: Field, a: Point, b: Point, c: Point, point: Point) -> bool:
    """Whether it covers that sample and is too far from it, as most that fail are."""
    of_a, of_b, of_c = doubled_area(b, c, point), doubled_area(c, a, point), doubled_area(a, b, point)
    off = of_a * (a[2] - point[2]) + of_b * (b[2] - point[2]) + of_c * (c[2] - point[2])
    return (min(of_a, of_b, of_c) >= 0) & (abs(off) > field.bound * (of_a + of_b + of_c))


@inline
def _can_fill(field: Field, mesh: Triangulation, cavity: Cavity, sides: int, vertex: int, search: _Search) -> bool:
    """Depth first over the chords, each settled once. A triangle is scanned only once both its sides can be filled."""
    apexes, stack = search
    x, z, _ = point_of(mesh, vertex)
    sample, least = (x, z, np.float64(field.heights[int(z), int(x)])), _least_height(mesh, cavity, sides, vertex)
    for start in range(sides - 1):
        apexes[start, start + 1] = start
        for end in range(start + 2, sides):
            apexes[start, end] = _UNKNOWN
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, sides - 1, 1
    depth = 0
    while depth >= 0:
        start, end, apex = stack[depth, 0], stack[depth, 1], stack[depth, 2]
        a, c = point_of(mesh, cavity.ring[start]), point_of(mesh, cavity.ring[end])
        found = _IMPOSSIBLE
        while apex < end:
            left, right, b = apexes[start, apex], apexes[apex, end], point_of(mesh, cavity.ring[apex])
            if min(left, right) != _IMPOSSIBLE and is_shapely(a, b, c, least) and not _misses(field, a, b, c, sample):
                if min(left, right) == _UNKNOWN:
                    found = _UNKNOWN
                    break
                if fits(field, a, b, c):
                    found = apex
                    break
            apex += 1
        if found == _UNKNOWN:
            stack[depth, 2] = apex
            start, end = (start, apex) if apexes[start, apex] == _UNKNOWN else (apex, end)
            depth += 1
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = start, end, start + 1
        else:
            apexes[start, end] = found
            depth -= 1
    return bool(apexes[0, sides - 1] >= 0)


@inline
def _fill(mesh: Triangulation, cavity: Cavity, sides: int, search: _Search) -> None:
    apexes, stack = search
    stack[0, 0], stack[0, 1], stack[0, 2] = 0, sides - 1, cavity.beyond[sides - 1]
    depth = 0
    for slot in range(sides - 2):
        start, end, triangle = stack[depth, 0], stack[depth, 1], cavity.slots[slot]
        apex = apexes[start, end]
        set_corners(mesh, triangle, cavity.ring[start], cavity.ring[apex], cavity.ring[end])
        join(mesh, 4 * triangle + 2, stack[depth, 2])
        depth -= 1
        for side in range(2):
            low, high = (apex, end) if side else (start, apex)
            if high == low + 1:
                join(mesh, 4 * triangle + side, cavity.beyond[low])
            else:
                depth += 1
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = low, high, 4 * triangle + side


@kernel
def _remove_vertices(field: Field, mesh: Triangulation, cavity: Cavity, search: _Search) -> None:
    for vertex in range(mesh.counts[0]):
        if mesh.kinds[vertex] >= PINNED:
            continue
        sides, held = _gather(mesh, cavity, vertex)
        if sides and _can_fill(field, mesh, cavity, sides, vertex, search):
            _fill(mesh, cavity, sides, search)
            mesh.kinds[vertex] = GONE
            for slot in range(sides - 2, held):
                mesh.corners[4 * cavity.slots[slot]] = NONE
