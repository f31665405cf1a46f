"""Points of a surface that were seen, each with its line of sight."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D, Array
from polykiln.core.kernels import inline
from polykiln.geometry.rays import MISS
from polykiln.geometry.vectors import (
    Vector,
    blend,
    load_face,
)

# Columns of `Sights.lines`: barycentrics, the direction to the viewer, and how far along it the gap seems to be.
U, V, DIRECTION, GAP, _COLUMNS = 0, 1, 2, 5, 6


class Sights(NamedTuple):
    faces: I32_1D
    lines: F32_2D

    def take(self, selection: Array) -> "Sights":
        return Sights(self.faces[selection], self.lines[selection])


def no_sights(count: int) -> Sights:
    """Room for so many."""
    return Sights(np.full(count, MISS, np.int32), np.empty((count, _COLUMNS), np.float32))


def join_sights(pieces: list[Sights]) -> Sights:
    return Sights(*map(np.concatenate, zip(no_sights(0), *pieces, strict=True)))


@inline
def seen_point(positions: Array, faces: Array, sights: Sights, index: int) -> Vector:
    a, b, c = load_face(positions, faces, sights.faces[index] + 0)
    return blend(a, b, c, sights.lines[index, U] + 0.0, sights.lines[index, V] + 0.0)


@inline
def record(found: Sights, ray: int, face: int, u: float, v: float, direction: Vector, gap: float) -> None:
    line = found.lines[ray]
    found.faces[ray], line[U], line[V], line[GAP] = face, u, v, gap
    line[DIRECTION], line[DIRECTION + 1], line[DIRECTION + 2] = direction
