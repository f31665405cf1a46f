"""Rays against triangles: whole arrays from Python, or one at a time from inside a kernel."""

import copy
import math
import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, I32_1D, I32_2D, U8_1D, Array, aligned_words
from polykiln.core.intrinsics import call_native, float_bits
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.embree import COMPACT_FROM_TRIANGLES, EmbreeScene, address_of
from polykiln.geometry.embree_filter import FaceFilter
from polykiln.geometry.vectors import Vector, dot, load

MISS = -1

# Word offsets in Embree's RTCRayHit. The record leaves room for its instance stacks.
_ORIGIN, _NEAR, _DIRECTION, _FAR, _MASK = 0, 3, 4, 8, 9
_NORMAL, _U, _V, _FACE, _GEOMETRY = 12, 15, 16, 17, 18
_RECORD_WORDS = 32
_RAYS_PER_TASK = 16_384
# Embree's behaviour is undefined for coordinates near 1e18, and for NaNs.
_LARGEST_SQUARED = 1e34


class Tracer(NamedTuple):
    """What a kernel needs to trace. It holds scratch space, so each thread needs its own."""

    scene: int
    intersect_address: int
    occluded_address: int
    arguments_address: int
    record: F32_1D


@dataclass(frozen=True)
class Hits:
    faces: I32_1D  # -1 on a miss
    barycentrics: F32_2D  # the weights of corners 1 and 2
    distances: F32_1D  # in lengths of the ray's direction; infinite on a miss


class RayScene:
    """Rays hit both sides of a face, and never slip through an edge. The arrays must not change afterwards."""

    def __init__(self, positions: F32_2D, faces: I32_2D) -> None:
        self._scene = EmbreeScene(positions, faces)
        self._addresses = address_of("rtcIntersect1"), address_of("rtcOccluded1")
        self._arrays, self._building = (positions, faces), threading.Lock()
        self._for_scattered_rays = self._scene if len(faces) >= COMPACT_FROM_TRIANGLES else None
        self.filter: FaceFilter | None = None

    def filtered(self, stops: U8_1D) -> "RayScene":
        """The same tree, in which each face stops rays only from the sides that `stops` gives it."""
        view = copy.copy(self)
        view.filter = FaceFilter(stops)
        view._for_scattered_rays = self._scene if len(stops) >= COMPACT_FROM_TRIANGLES else None
        return view

    def for_scattered_rays(self) -> EmbreeScene:
        """Twice as fast for rays that are only averaged, as one may slip through an edge. Built if memory allows."""
        with self._building:
            if self._for_scattered_rays is None:
                self._for_scattered_rays = EmbreeScene(*self._arrays, watertight=False, filtered=bool(self.filter))
            return self._for_scattered_rays

    def tracer(self) -> Tracer:
        """Valid for as long as this scene lives."""
        record = aligned_words(_RECORD_WORDS)
        record[_MASK] = -1
        arguments = self.filter.arguments.ctypes.data if self.filter else 0
        return Tracer(self._scene.handle, *self._addresses, arguments, record.view(np.float32))

    def first_hits(self, origins: Array, directions: Array, far: float | Array = math.inf) -> Hits:
        """`origins` and `directions` are (n, 3), or (3,) for all rays; `far` is one limit or one for each."""
        count, rays = _rays(origins, directions, far)
        found = np.empty(count, np.int32), np.empty((count, 2), np.float32), np.empty(count, np.float32)
        parallel_map(lambda span: _first_hits(*span, self.tracer(), rays, *found), ranges(count, _RAYS_PER_TASK))
        return Hits(*found)

    def occluded(self, origins: Array, directions: Array, far: float | Array = math.inf) -> BOOL_1D:
        count, rays = _rays(origins, directions, far)
        blocked = np.empty(count, np.bool_)
        parallel_map(lambda span: _occluded(*span, self.tracer(), rays, blocked), ranges(count, _RAYS_PER_TASK))
        return blocked


@inline
def trace(
    tracer: Tracer, origin: Vector, direction: Vector, near: float, far: float
) -> tuple[int, float, float, float]:
    """The first face hit between `near` and `far`, or `MISS`, with its `u` and `v` and the distance."""
    record = tracer.record
    if _aim(record, origin, direction, near, far):
        record[_GEOMETRY] = record[_MASK]  # Embree asks for every bit set, and leaves them so on a miss
        call_native(tracer.intersect_address, tracer.scene, np.int64(record.ctypes.data), tracer.arguments_address)
        if float_bits(record[_GEOMETRY]) != MISS:
            return float_bits(record[_FACE]), np.float64(record[_U]), np.float64(record[_V]), np.float64(record[_FAR])
    return MISS, 0.0, 0.0, math.inf


@inline
def facing_of_last_hit(tracer: Tracer) -> float:
    """The area of the face that `trace` just hit: positive from its front, negative from behind."""
    record = tracer.record
    normal = record[_NORMAL] + 0.0, record[_NORMAL + 1] + 0.0, record[_NORMAL + 2] + 0.0
    direction = record[_DIRECTION] + 0.0, record[_DIRECTION + 1] + 0.0, record[_DIRECTION + 2] + 0.0
    return math.sqrt(dot(normal, normal)) * (0.5 if dot(normal, direction) < 0.0 else -0.5)


@inline
def is_blocked(tracer: Tracer, origin: Vector, direction: Vector, near: float, far: float) -> bool:
    record = tracer.record
    if not _aim(record, origin, direction, near, far):
        return False
    call_native(tracer.occluded_address, tracer.scene, np.int64(record.ctypes.data), tracer.arguments_address)
    return bool(record[_FAR] < 0.0)


@inline
def _aim(record: F32_1D, origin: Vector, direction: Vector, near: float, far: float) -> bool:
    """Whether the ray is one that Embree can take."""
    record[_ORIGIN], record[_ORIGIN + 1], record[_ORIGIN + 2] = origin
    record[_DIRECTION], record[_DIRECTION + 1], record[_DIRECTION + 2] = direction
    record[_NEAR], record[_FAR] = near, far
    return dot(origin, origin) + dot(direction, direction) < _LARGEST_SQUARED and near <= far


class _Rays(NamedTuple):
    """An array with one row serves every ray."""

    origins: F32_2D
    directions: F32_2D
    far: F32_1D


def _rays(origins: Array, directions: Array, far: float | Array) -> tuple[int, _Rays]:
    rays = _Rays(
        np.ascontiguousarray(origins, np.float32).reshape(-1, 3),
        np.ascontiguousarray(directions, np.float32).reshape(-1, 3),
        np.ascontiguousarray(far, np.float32).reshape(-1),
    )
    (count,) = np.broadcast_shapes(*(len(rows) for rows in rays))
    return count, rays


@inline
def _ray_at(rays: _Rays, index: int) -> tuple[Vector, Vector, float]:
    origin = load(rays.origins, min(index, len(rays.origins) - 1))
    direction = load(rays.directions, min(index, len(rays.directions) - 1))
    return origin, direction, np.float64(rays.far[min(index, len(rays.far) - 1)])


@kernel
def _first_hits(
    start: int, stop: int, tracer: Tracer, rays: _Rays, faces: I32_1D, barycentrics: F32_2D, distances: F32_1D
) -> None:
    for index in range(start, stop):
        origin, direction, far = _ray_at(rays, index)
        faces[index], barycentrics[index, 0], barycentrics[index, 1], distances[index] = trace(
            tracer, origin, direction, 0.0, far
        )


@kernel
def _occluded(start: int, stop: int, tracer: Tracer, rays: _Rays, blocked: BOOL_1D) -> None:
    for index in range(start, stop):
        origin, direction, far = _ray_at(rays, index)
        blocked[index] = is_blocked(tracer, origin, direction, 0.0, far)
