"""Lines of sight: rays that leave a face, by either side, and meet nothing that would hide it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polykiln.compiler.visibility.sights import DIRECTION, GAP, Sights, U, V, join_sights, no_sights, record, seen_point
from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, I32_2D, U8_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.occluders import occluders
from polykiln.geometry.rays import MISS, RayScene, Tracer, is_blocked, trace
from polykiln.geometry.texture_sampling import interpolate
from polykiln.geometry.vectors import (
    Vector,
    add_scaled,
    area_normal,
    blend,
    dot,
    length,
    load,
    load_face,
    normalize,
    scale,
    subtract,
)

_RAYS_PER_TASK = 4096
_RANDOMS_PER_RAY = 6
# This share of the rays leaves almost at right angles, which is the one way out of a bore.
_STRAIGHT_SHARE = 0.125
# In radians, and evenly in their logarithm.
_LEAST_TURN, _MOST_TURN = 0.002, 0.8
# As a share of the reach.
_NEARBY = 0.05


class _Surface(NamedTuple):
    positions: F32_2D
    faces: I32_2D
    reach: float
    lift: float


class Lookout:
    """Each call draws new rays, in a sequence that is the same on every run."""

    def __init__(self, positions: F32_2D, faces: I32_2D, stops: U8_1D | None, *, reach: float, lift: float) -> None:
        self._surface, self._scene = _Surface(positions, faces, reach, lift), RayScene(positions, faces)
        self._outward = occluders(self._scene, stops, toward_viewer=True)
        self._calls = 0

    def from_faces(self, faces: I32_1D) -> Sights:
        """Tries one random line through each face that is listed."""

        def look(some: slice, randoms: F32_2D, found: Sights) -> None:
            _look_from_faces(self._surface, self._outward.tracer(), faces[some], randoms, found)

        return self._gather(len(faces), look)

    def guided(self, faces: I32_1D, known: Sights) -> Sights:
        """From each face that is listed, tries the gap through which a point nearby was seen."""
        positions, corners = self._surface.positions, self._surface.faces
        points = interpolate(positions, corners, known.faces, known.lines[:, U : V + 1].copy())
        tree = build_bvh(points, np.arange(len(points), dtype=np.int32).repeat(3).reshape(-1, 3))
        nearby = _NEARBY * self._surface.reach

        def look(some: slice, randoms: F32_2D, found: Sights) -> None:
            # The very nearest may lie beyond a wall, so each line asks from a place of its own.
            places = positions[corners[faces[some], 0]] + (randoms[:, :3] - 0.5) * randoms[:, 5:] * nearby
            guides = closest_points(tree, places, 4 * nearby, near_enough=nearby / 10).faces
            _look_like(self._surface, self._outward.tracer(), faces[some], guides, known, randoms, found)

        return self._gather(len(faces), look)

    def beside(self, known: Sights, tries: int, distances: F32_1D, near: float) -> Sights:
        """Turns each known line about a point on it, to find what else shows through the same gap.

        After Wonka et al. 2006, "Guided Visibility Sampling". Faces whose `distances` are `near` are not news.
        """

        def look(some: slice, randoms: F32_2D, found: Sights) -> None:
            parents = known.take(np.arange(some.start, some.stop) // tries)
            _look_beside(
                self._surface, self._scene.tracer(), self._outward.tracer(), parents, distances, near, randoms, found
            )

        return self._gather(len(known.faces) * tries, look)

    def _gather(self, count: int, look: Callable[[slice, F32_2D, Sights], None]) -> Sights:
        self._calls += 1

        def task(span: tuple[int, int]) -> Sights:
            rays = span[1] - span[0]
            randoms = np.random.default_rng([self._calls, span[0]]).random((rays, _RANDOMS_PER_RAY), np.float32)
            found = no_sights(rays)
            look(slice(*span), randoms, found)
            return found.take(found.faces != MISS)

        return join_sights(parallel_map(task, ranges(count, _RAYS_PER_TASK)))


@inline
def _on_sphere(randoms: Array, ray: int) -> Vector:
    height, turn = 2.0 * randoms[ray, 0] - 1.0, 2.0 * math.pi * randoms[ray, 1]
    radius = math.sqrt(1.0 - height * height)
    return radius * math.cos(turn), radius * math.sin(turn), height


@inline
def _in_triangle(randoms: Array, ray: int) -> tuple[float, float]:
    u, v = np.float64(randoms[ray, 2]), np.float64(randoms[ray, 3])
    return (u, v) if u + v <= 1.0 else (1.0 - u, 1.0 - v)


@inline
def _point_and_normal(surface: _Surface, face: int, u: float, v: float) -> tuple[Vector, Vector]:
    a, b, c = load_face(surface.positions, surface.faces, face)
    return blend(a, b, c, u, v), normalize(area_normal(a, b, c))


@inline
def _escapes(surface: _Surface, outward: Tracer, point: Vector, normal: Vector, direction: Vector) -> bool:
    origin = add_scaled(point, normal, math.copysign(surface.lift, dot(normal, direction)))
    return not is_blocked(outward, origin, direction, 0.0, surface.reach)


@inline
def _pivot(surface: _Surface, known: Sights, index: int, is_fresh: bool, random: float) -> tuple[Vector, Vector]:
    """A point on a known line, and the line's direction. Reusing the point that served it closes in on the gap."""
    gap, along = np.float64(known.lines[index, GAP]), load(known.lines[:, DIRECTION:], index)
    if is_fresh or gap == 0.0:
        gap = np.float64(surface.reach * random * random)
    return add_scaled(seen_point(surface.positions, surface.faces, known, index), along, gap), along


@kernel
def _look_from_faces(surface: _Surface, outward: Tracer, faces: I32_1D, randoms: F32_2D, found: Sights) -> None:
    for ray in range(len(faces)):
        face, (u, v) = faces[ray] + 0, _in_triangle(randoms, ray)
        point, normal = _point_and_normal(surface, face, u, v)
        # A point of the unit sphere, added to the normal, is a cosine-weighted direction.
        scatter = 0.001 if randoms[ray, 4] < _STRAIGHT_SHARE else 0.999
        direction = normalize(add_scaled(normal, _on_sphere(randoms, ray), scatter))
        for _ in range(2):
            if _escapes(surface, outward, point, normal, direction):
                record(found, ray, face, u, v, direction, 0.0)
                break
            direction = scale(direction, -1.0)


@kernel
def _look_like(
    surface: _Surface, outward: Tracer, faces: I32_1D, guides: I32_1D, known: Sights, randoms: F32_2D, found: Sights
) -> None:
    for ray in range(len(faces)):
        if guides[ray] != MISS:
            face, (u, v) = faces[ray] + 0, _in_triangle(randoms, ray)
            point, normal = _point_and_normal(surface, face, u, v)
            pivot, _ = _pivot(surface, known, guides[ray] + 0, ray % 2 == 0, randoms[ray, 4] + 0.0)
            way = subtract(pivot, point)
            if length(way) > 0.0 and _escapes(surface, outward, point, normal, normalize(way)):
                record(found, ray, face, u, v, normalize(way), min(length(way), surface.reach))


@kernel
def _look_beside(
    surface: _Surface,
    inward: Tracer,
    outward: Tracer,
    parents: Sights,
    distances: F32_1D,
    near: float,
    randoms: F32_2D,
    found: Sights,
) -> None:
    for ray in range(len(parents.faces)):
        pivot, along = _pivot(surface, parents, ray, ray % 2 == 0, randoms[ray, 3] + 0.0)
        turn = _LEAST_TURN * math.exp(math.log(_MOST_TURN / _LEAST_TURN) * randoms[ray, 4])
        direction = normalize(add_scaled(along, _on_sphere(randoms, ray), turn))
        face, u, v, distance = trace(inward, pivot, scale(direction, -1.0), 0.0, surface.reach)
        if face != MISS and distances[face] > near:
            point, normal = _point_and_normal(surface, face + 0, u, v)
            if _escapes(surface, outward, point, normal, direction):
                record(found, ray, face + 0, u, v, direction, min(distance, surface.reach))
