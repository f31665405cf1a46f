"""Puts each loop's vertex where the planes at its crossings meet, so edges and corners stay sharp (Ju et al. 2002)."""

import numpy as np

from polykiln.core.arrays import F64_2D, F64_3D, I64_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.vectors import Vector, add, add_scaled, cross, dot, length, load, scale, subtract
from polykiln.synth.sdf.crossings import Crossings, Edges, Sampler

# Each round moves from the crossings' mean towards the best point, less so in directions that the planes leave free.
# These find a crease of 15 degrees, and a right angle to a millionth of a cell.
_DAMPING, _ROUNDS = 0.04, 6
# A cautious vertex takes one round of this, and stays in its cell.
_CAUTIOUS_DAMPING = 1.0
# In cells. A sharp tip may lie in a cell that has no corner inside, but no farther off than this.
_FARTHEST = 2.5
# A vertex that moves less than this from the mean needs no checking. Otherwise it must lie this near the surface.
_SAFE_MOVE, _ON_SURFACE = 0.1, 0.02
# Several vertices may find the same corner. Those that leave their cells stop short of it by this share.
_SHORTFALL = 2e-3


def placed_vertices(edges: Edges, crossings: Crossings, starts: I64_1D, sample: Sampler) -> F64_2D:
    """Three rows of coordinates. `starts` has each brick's first vertex."""
    choices = np.empty((2, 3, len(edges.homes)))
    doubtful = np.empty(len(edges.homes), np.int64)
    doubtful = doubtful[: _solve(edges, crossings, choices, doubtful)]
    bold, cautious = choices

    def gap(points: Array, chosen: Array) -> Array:
        return np.abs(sample(np.searchsorted(chosen, starts), points.take(chosen, axis=1)))

    gaps = gap(bold, doubtful)
    doubtful, gaps = doubtful[gaps > _ON_SURFACE], gaps[gaps > _ON_SURFACE]
    # Where an edge is curved or rough, its planes meet a little off it, but still nearer than the cautious choice.
    strays = doubtful[gaps > gap(cautious, doubtful)]
    bold[:, strays] = cautious[:, strays]
    return np.asarray(bold)


@kernel
def _solve(edges: Edges, crossings: Crossings, choices: F64_3D, doubtful: I64_1D) -> int:
    count = 0
    for vertex in range(len(edges.homes)):
        members = edges.members[edges.member_starts[vertex] : edges.member_starts[vertex + 1]]
        mean = x = y = z = pull = (0.0, 0.0, 0.0)
        for edge in members:
            mean = add_scaled(mean, _column(crossings.points, edge), 1.0 / len(members))
        for edge in members:
            normal = _column(crossings.normals, edge)
            x, y, z = (
                add_scaled(x, normal, normal[0]),
                add_scaled(y, normal, normal[1]),
                add_scaled(z, normal, normal[2]),
            )
            pull = add_scaled(pull, normal, dot(normal, subtract(_column(crossings.points, edge), mean)))
        inverse, move = _damped_inverse(x, y, z, _DAMPING), (0.0, 0.0, 0.0)
        for _ in range(_ROUNDS):
            move = _times(inverse, add_scaled(pull, move, _DAMPING))
        home, bold = load(edges.homes, vertex), add(mean, move)
        cautious = _within(add(mean, _times(_damped_inverse(x, y, z, _CAUTIOUS_DAMPING), pull)), home)
        if length(move) > _FARTHEST:
            bold = cautious
        elif _within(bold, home) != bold or _shares_cell(edges.homes, vertex):
            bold = add_scaled(bold, move, -_SHORTFALL)
        doubtful[count] = vertex
        count += length(move) > _SAFE_MOVE
        for axis in range(3):
            choices[0, axis, vertex], choices[1, axis, vertex] = bold[axis], cautious[axis]
    return count


@inline
def _shares_cell(homes: Array, vertex: int) -> bool:
    return vertex > 0 and load(homes, vertex - 1) == load(homes, vertex)


@inline
def _column(rows: Array, at: int) -> Vector:
    return rows[0, at], rows[1, at], rows[2, at]


@inline
def _within(point: Vector, center: Vector) -> Vector:
    half = 0.499
    return (
        min(max(point[0], center[0] - half), center[0] + half),
        min(max(point[1], center[1] - half), center[1] + half),
        min(max(point[2], center[2] - half), center[2] + half),
    )


@inline
def _damped_inverse(x: Vector, y: Vector, z: Vector, damping: float) -> tuple[Vector, Vector, Vector]:
    x, y, z = add(x, (damping, 0.0, 0.0)), add(y, (0.0, damping, 0.0)), add(z, (0.0, 0.0, damping))
    factor = 1.0 / dot(x, cross(y, z))
    return scale(cross(y, z), factor), scale(cross(z, x), factor), scale(cross(x, y), factor)


@inline
def _times(matrix: tuple[Vector, Vector, Vector], vector: Vector) -> Vector:
    return dot(matrix[0], vector), dot(matrix[1], vector), dot(matrix[2], vector)
