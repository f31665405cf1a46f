"""Joins the four vertices round each crossed edge, as two triangles."""

import numpy as np

from polykiln.core.arrays import F32_2D, I32_2D
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import run_ranges
from polykiln.geometry.vectors import Vector, area_normal, dot, length, load, subtract
from polykiln.synth.sdf.cases import NO_LOOP, Cases, cases
from polykiln.synth.sdf.cells import Cells, cell_at, coordinates_of
from polykiln.synth.sdf.octree import BRICK

# Twice an area, in square cells. Added to a triangle's own, it makes a sliver count as facing no way at all.
_SLIVER = 1e-3
# Where both ways to split a quad fit the field's normal as well as this, the shorter diagonal is taken.
_TIE = 0.02


def triangles_of(cells: Cells, positions: F32_2D, normals: F32_2D) -> I32_2D:
    """Triangles `2 * n` and `2 * n + 1` are the quad whose edge the surface crosses with `normals[n]`."""
    faces = np.empty((2 * len(normals), 3), np.int32)
    run_ranges(_join, len(cells.cases), cells, cases(), positions, normals, faces, grain=1024)
    assert faces.min() >= 0, "two bricks disagree about a sample"
    return faces


@kernel
def _join(start: int, stop: int, cells: Cells, table: Cases, positions: F32_2D, normals: F32_2D, faces: I32_2D) -> None:
    for brick in range(start, stop):
        quad = cells.quad_starts[brick]
        for cell in range(BRICK**3):
            case = cells.cases[brick, cell]
            for axis in range(3 if case else 0):
                if table.loops[case, 4 * axis] == NO_LOOP:
                    continue
                a, c = _vertex(cells, table, brick, cell, axis, 0, 0), _vertex(cells, table, brick, cell, axis, 1, 1)
                b, d = _vertex(cells, table, brick, cell, axis, 1, 0), _vertex(cells, table, brick, cell, axis, 0, 1)
                if not case & 1:
                    b, d = d, b
                corners = load(positions, a), load(positions, b), load(positions, c), load(positions, d)
                if _splits_from_second(corners, load(normals, quad)):
                    a, b, c, d = b, c, d, a
                faces[2 * quad, 0], faces[2 * quad, 1], faces[2 * quad, 2] = a, b, c
                faces[2 * quad + 1, 0], faces[2 * quad + 1, 1], faces[2 * quad + 1, 2] = a, c, d
                quad += 1


@inline
def _vertex(cells: Cells, table: Cases, brick: int, cell: int, axis: int, u: int, v: int) -> int:
    """That of the loop through the edge, in the cell `u` and `v` back along the next two axes."""
    x, y, z = coordinates_of(cell)
    back = (0, u, v) if axis == 0 else (v, 0, u) if axis == 1 else (u, v, 0)
    owner, other = cell_at(cells, brick, x - back[0], y - back[1], z - back[2])
    loop = table.loops[cells.cases[owner, other], 4 * axis + 2 * u + v]
    if owner < 0 or loop == NO_LOOP:
        return -1
    return int(cells.vertex_starts[owner] + np.int64(cells.vertex_offsets[owner, other]) + np.int64(loop))


@inline
def facing(a: Vector, b: Vector, c: Vector, normal: Vector) -> float:
    """The cosine between a triangle and a unit normal."""
    own = area_normal(a, b, c)
    return dot(own, normal) / (length(own) + _SLIVER)


@inline
def _splits_from_second(corners: tuple[Vector, Vector, Vector, Vector], normal: Vector) -> bool:
    a, b, c, d = corners
    first = min(facing(a, b, c, normal), facing(a, c, d, normal))
    second = min(facing(b, c, d, normal), facing(b, d, a, normal))
    if abs(first - second) > _TIE:
        return second > first
    return dot(subtract(b, d), subtract(b, d)) < dot(subtract(a, c), subtract(a, c))
