"""Three-vectors for kernels, as tuples of float64 that live in registers."""

import math
from typing import TypeAlias

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.kernels import inline

Vector: TypeAlias = tuple[float, float, float]


@inline
def load(rows: Array, index: int | np.uint32) -> Vector:
    return np.float64(rows[index, 0]), np.float64(rows[index, 1]), np.float64(rows[index, 2])


@inline
def load_face(positions: Array, faces: Array, face: int) -> tuple[Vector, Vector, Vector]:
    # Unsigned indices spare the test for counting from the end.
    a, b, c = faces[np.uint64(face), 0], faces[np.uint64(face), 1], faces[np.uint64(face), 2]
    return load(positions, np.uint32(a)), load(positions, np.uint32(b)), load(positions, np.uint32(c))


@inline
def store(rows: Array, index: int, a: Vector) -> None:
    rows[index, 0], rows[index, 1], rows[index, 2] = a


@inline
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scale(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def add_scaled(a: Vector, b: Vector, factor: float) -> Vector:
    return a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@inline
def normalize(a: Vector) -> Vector:
    """A zero vector stays zero."""
    return scale(a, 1.0 / math.sqrt(dot(a, a) + 1e-300))


@inline
def blend(a: Vector, b: Vector, c: Vector, u: float, v: float) -> Vector:
    """The point of a triangle where `u` is the weight of `b`, and `v` that of `c`."""
    return add_scaled(add_scaled(scale(a, 1.0 - u - v), b, u), c, v)


@inline
def area_normal(a: Vector, b: Vector, c: Vector) -> Vector:
    """A triangle's normal, as long as twice its area."""
    return cross(subtract(b, a), subtract(c, a))


@inline
def closest_on_triangle(point: Vector, a: Vector, b: Vector, c: Vector) -> tuple[float, float]:
    """The `u` and `v`, as `blend` takes them, of the triangle's point nearest to `point`."""
    ab, ac, ap = subtract(b, a), subtract(c, a), subtract(point, a)
    bb, bc, cc, pb, pc = dot(ab, ab), dot(ab, ac), dot(ac, ac), dot(ap, ab), dot(ap, ac)
    u, v, whole = cc * pb - bc * pc, bb * pc - bc * pb, bb * cc - bc * bc
    if u >= 0.0 and v >= 0.0 and u + v <= whole and whole > 1e-14 * bb * cc:
        return u / whole, v / whole
    # Otherwise it is on an edge. Each `gain` is how much nearer than `a` that edge comes, in squared distance.
    on_ab = min(max(pb / (bb + 1e-300), 0.0), 1.0)
    on_ac = min(max(pc / (cc + 1e-300), 0.0), 1.0)
    far, along_far = max(bb - 2.0 * bc + cc, 0.0), pc - pb - bc + bb
    on_far = min(max(along_far / (far + 1e-300), 0.0), 1.0)
    gain_ab, gain_ac = on_ab * (2.0 * pb - on_ab * bb), on_ac * (2.0 * pc - on_ac * cc)
    gain_far = 2.0 * pb - bb + on_far * (2.0 * along_far - on_far * far)
    if gain_far > gain_ab and gain_far > gain_ac:
        return 1.0 - on_far, on_far
    return (on_ab, 0.0) if gain_ab >= gain_ac else (0.0, on_ac)


@inline
def nearest_on(point: Vector, a: Vector, b: Vector, c: Vector) -> tuple[float, float, float]:
    """The squared distance to a triangle, and the `u` and `v` of its nearest point."""
    u, v = closest_on_triangle(point, a, b, c)
    gap = subtract(point, blend(a, b, c, u, v))
    return dot(gap, gap), u, v
