"""Error quadrics (Garland and Heckbert 1997): summed squared distances to the planes that a vertex stands for.

Each is stored about its own vertex, not the origin, so float32 is exact enough and a vertex fits one cache line.
"""

import math
from typing import TypeAlias

import numpy as np

from polykiln.core.arrays import F32_2D
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import Vector, add, dot, load, scale, subtract

# The columns of a vertex record. The position comes first. An error counts 1 + EMPHASIS times.
QUADRIC, AREA, PART, EMPHASIS, RECORD_WIDTH = 3, 13, 14, 15, 16

# A weak pull to the edge's middle, as a share of the planes' weight: flat areas then throw no spikes.
PULL_TO_MIDDLE = 1e-4

Quadric: TypeAlias = tuple[Vector, Vector, Vector, float]
"""d.A.d + 2 b.d + c at offset d: the diagonal of A, its (xy, xz, yz), b and c."""


@inline
def load_quadric(vertices: F32_2D, vertex: int) -> Quadric:
    row = vertices[vertex]
    return (
        (np.float64(row[3]), np.float64(row[4]), np.float64(row[5])),
        (np.float64(row[6]), np.float64(row[7]), np.float64(row[8])),
        (np.float64(row[9]), np.float64(row[10]), np.float64(row[11])),
        np.float64(row[12]),
    )


@inline
def store_quadric(vertices: F32_2D, vertex: int, quadric: Quadric) -> None:
    row = vertices[vertex]
    row[3], row[4], row[5] = quadric[0]
    row[6], row[7], row[8] = quadric[1]
    row[9], row[10], row[11] = quadric[2]
    row[12] = quadric[3]


@inline
def with_plane(quadric: Quadric, normal: Vector, weight: float) -> Quadric:
    """Add a plane through the quadric's own vertex."""
    x, y, z = normal
    diagonal = add(quadric[0], scale((x * x, y * y, z * z), weight))
    return diagonal, add(quadric[1], scale((x * y, x * z, y * z), weight)), quadric[2], quadric[3]


@inline
def with_offset_plane(quadric: Quadric, slopes: Vector, value: float, weight: float) -> Quadric:
    """Add the square of a linear function that has `value` at the quadric's own vertex."""
    diagonal, mixed, b, c = with_plane(quadric, slopes, weight)
    return diagonal, mixed, add(b, scale(slopes, weight * value)), c + weight * value * value


@inline
def multiply(diagonal: Vector, mixed: Vector, d: Vector) -> Vector:
    return (
        diagonal[0] * d[0] + mixed[0] * d[1] + mixed[1] * d[2],
        mixed[0] * d[0] + diagonal[1] * d[1] + mixed[2] * d[2],
        mixed[1] * d[0] + mixed[2] * d[1] + diagonal[2] * d[2],
    )


@inline
def solve(diagonal: Vector, mixed: Vector, damping: float, b: Vector) -> Vector:
    """The d for which (A + damping I) d = b."""
    xx, yy, zz = diagonal[0] + damping, diagonal[1] + damping, diagonal[2] + damping
    xy, xz, yz = mixed
    cofactors = (yy * zz - yz * yz, xx * zz - xz * xz, xx * yy - xy * xy)
    mixed_cofactors = (xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz)
    determinant = xx * cofactors[0] + xy * mixed_cofactors[0] + xz * mixed_cofactors[1]
    return scale(multiply(cofactors, mixed_cofactors, b), 1.0 / (determinant + 1e-290))


@inline
def moved(quadric: Quadric, offset: Vector) -> Quadric:
    """The same quadric about a point `offset` away. Its last entry is the error there."""
    slope = add(quadric[2], multiply(quadric[0], quadric[1], offset))
    return quadric[0], quadric[1], slope, quadric[3] + dot(offset, add(slope, quadric[2]))


@inline
def edge_quadric(vertices: F32_2D, a: int, b: int) -> tuple[Quadric, Vector, Vector]:
    """Both ends' quadrics about the edge's middle, that middle, and the vector from it to `b`."""
    half = scale(subtract(load(vertices, b), load(vertices, a)), 0.5)
    p, q = moved(load_quadric(vertices, a), half), moved(load_quadric(vertices, b), scale(half, -1.0))
    return (add(p[0], q[0]), add(p[1], q[1]), add(p[2], q[2]), p[3] + q[3]), add(load(vertices, a), half), half


@inline
def best_offset(quadric: Quadric, half: Vector) -> Vector:
    """Where the error is least, at most one edge length from the middle."""
    damping = PULL_TO_MIDDLE * (quadric[0][0] + quadric[0][1] + quadric[0][2])
    offset = solve(quadric[0], quadric[1], damping, scale(quadric[2], -1.0))
    reach, wanted = 4.0 * dot(half, half), dot(offset, offset)
    return offset if wanted <= reach else scale(offset, math.sqrt(reach / wanted))
