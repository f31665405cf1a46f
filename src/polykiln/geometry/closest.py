"""The point of a surface that is nearest to a given one."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, Array
from polykiln.core.kernels import inline, intrinsic, kernel
from polykiln.core.parallel import run_ranges
from polykiln.geometry.bvh import MAX_DEPTH, Bvh
from polykiln.geometry.texture_sampling import interpolate
from polykiln.geometry.vectors import Vector, dot, load, load_face, nearest_on


@dataclass(frozen=True)
class SurfacePoints:
    faces: I32_1D  # -1 where nothing is within reach
    barycentrics: F32_2D  # the weights of corners 1 and 2
    distances: F32_1D  # infinite where nothing is within reach


def closest_points(
    bvh: Bvh, points: Array, max_distance: float = math.inf, *, near_enough: float = 0.0
) -> SurfacePoints:
    """Any point within `near_enough` will do, which is quicker. So are points that lie near those before them."""
    count = len(points)
    faces, distances = np.empty(count, np.int32), np.empty(count, np.float32)
    barycentrics = np.empty((count, 2), np.float32)
    points = np.ascontiguousarray(points, np.float32)
    run_ranges(
        _closest_points, count, bvh, points, max_distance, near_enough, faces, barycentrics, distances, grain=2048
    )
    return SurfacePoints(faces, barycentrics, distances)


def points_on(surface: Bvh, faces: I32_1D, barycentrics: F32_2D) -> F32_2D:
    return interpolate(surface.positions, surface.faces, faces, barycentrics)


@intrinsic
def new_stack(typing_context: Any) -> Any:
    """Room on the machine's stack for a node and its distance at each level, so that callers need pass none."""
    from numba import types
    from numba.core import cgutils

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_value_type(types.float64), size=2 * MAX_DEPTH)

    return types.CPointer(types.float64)(), emit


@inline
def squared_distance_to_box(boxes: Array, node: int, point: Vector) -> float:
    row = np.uint64(node)
    x = max(boxes[row, 0] - point[0], point[0] - boxes[row, 4], 0.0)
    y = max(boxes[row, 1] - point[1], point[1] - boxes[row, 5], 0.0)
    z = max(boxes[row, 2] - point[2], point[2] - boxes[row, 6], 0.0)
    return dot((x, y, z), (x, y, z))


@inline
def _squared_distance_to_bounds(point: Vector, a: Vector, b: Vector, c: Vector) -> float:
    x = point[0] - min(max(point[0], min(a[0], b[0], c[0])), max(a[0], b[0], c[0]))
    y = point[1] - min(max(point[1], min(a[1], b[1], c[1])), max(a[1], b[1], c[1]))
    z = point[2] - min(max(point[2], min(a[2], b[2], c[2])), max(a[2], b[2], c[2]))
    return dot((x, y, z), (x, y, z))


@inline
def closest_point(
    bvh: Bvh, point: Vector, max_distance: float, near_enough: float = 0.0
) -> tuple[int, float, float, float]:
    """For kernels: the face, `u`, `v` and the distance; or face -1 if nothing is nearer than `max_distance`."""
    best_face, best_u, best_v, best = -1, 0.0, 0.0, max_distance * max_distance
    stack = new_stack()
    node, waiting = 0, 0
    while True:
        first, count = bvh.links[node, 3] + 0, bvh.links[node, 7]
        if count == 0:
            left = squared_distance_to_box(bvh.boxes, first, point)
            right = squared_distance_to_box(bvh.boxes, first + 1, point)
            stack[waiting], stack[waiting + 1] = first + (left <= right), max(left, right)
            waiting += 2 * (max(left, right) < best)
            if min(left, right) < best:
                node = first + (left > right)
                continue
        for slot in range(first, first + count):
            face = bvh.order[np.uint64(slot)]
            a, b, c = load_face(bvh.positions, bvh.faces, face)
            if _squared_distance_to_bounds(point, a, b, c) >= best:
                continue
            squared, u, v = nearest_on(point, a, b, c)
            if squared < best:
                best_face, best_u, best_v, best = face, u, v, squared
        while waiting > 0 and stack[waiting - 1] >= best:
            waiting -= 2
        if waiting == 0 or (best_face >= 0 and best < near_enough * near_enough):
            return best_face, best_u, best_v, math.sqrt(best) if best_face >= 0 else math.inf
        waiting -= 2
        node = int(stack[waiting])


@kernel
def _closest_points(
    start: int,
    stop: int,
    bvh: Bvh,
    points: F32_2D,
    max_distance: float,
    near_enough: float,
    faces: I32_1D,
    barycentrics: F32_2D,
    distances: F32_1D,
) -> None:
    for index in range(start, stop):
        found = closest_point(bvh, load(points, index), max_distance, near_enough)
        faces[index], barycentrics[index, 0], barycentrics[index, 1], distances[index] = found
