"""Rays that run side by side, such as those of neighbouring texels, traced eight at a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, I32_2D, Array, aligned_words
from polykiln.core.kernels import inline, intrinsic, kernel
from polykiln.geometry.embree import address_of
from polykiln.geometry.embree_filter import FaceFilter
from polykiln.geometry.rays import MISS, RayScene
from polykiln.geometry.vectors import Vector, dot

# Sixteen gain little more, and only with AVX-512. Embree loops over single rays where it has no such packets.
LANES = 8
# Rows of Embree's RTCRayHit8.
_ORIGIN, _DIRECTION, _FAR, _MASK, _NORMAL, _U, _V, _FACE, _GEOMETRY = 0, 4, 8, 9, 12, 15, 16, 17, 18
_PACKET_ROWS = 32
_COHERENT, _ALL_FEATURES = 1 << 16, -1


class FacingHits(NamedTuple):
    faces: I32_1D  # -1 on a miss
    barycentrics: F32_2D
    distances: F32_1D
    areas: F32_1D  # of the face that was hit: positive from its front, negative from behind, 0 on a miss


class Packet(NamedTuple):
    """One thread's scratch space, valid for as long as its scene lives."""

    function_address: int
    scene: int
    arguments: I32_1D
    active: I32_1D
    rows: F32_2D


def first_hits_in_packets(scene: RayScene, rays: F32_2D) -> FacingHits:
    """On this thread. A ray is 8 finite numbers: origin, one unused, direction, and the farthest distance."""
    count = len(rays)
    hits = FacingHits(np.empty(count, np.int32), np.empty((count, 2), np.float32), *np.empty((2, count), np.float32))
    packet = _new_packet(scene.tracer().scene, "rtcIntersect8", _COHERENT, scene.filter)
    _trace(packet, packet.rows.view(np.int32), rays, hits)
    return hits


def scattered_packet(scene: RayScene, *, distances: bool) -> Packet:
    """For rays that start together and fan out. Unless `distances`, it only tells whether each is blocked."""
    function = "rtcIntersect8" if distances else "rtcOccluded8"
    return _new_packet(scene.for_scattered_rays().handle, function, 0, scene.filter)


def _new_packet(scene: int, function: str, flags: int, face_filter: FaceFilter | None) -> Packet:
    words = aligned_words((_PACKET_ROWS + 2) * LANES).reshape(-1, LANES)
    words[_MASK], words[-1, :2] = -1, (flags, _ALL_FEATURES)
    if face_filter:
        words[-1] |= face_filter.arguments
    return Packet(address_of(function), scene, words[-1], words[-2], words[:_PACKET_ROWS].view(np.float32))


@intrinsic
def _call_with_four(typing_context: Any, address: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    from llvmlite import ir
    from numba import types

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        function = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 4)
        builder.call(builder.inttoptr(values[0], function.as_pointer()), values[1:])

    return types.void(*[types.int64] * 5), emit


@inline
def aim_lane(packet: Packet, lane: int, origin: Vector, direction: Vector) -> None:
    """An endless ray. One with a NaN, which Embree cannot take, hits nothing."""
    rows = packet.rows
    rows[_ORIGIN, lane], rows[_ORIGIN + 1, lane], rows[_ORIGIN + 2, lane] = origin
    rows[_DIRECTION, lane], rows[_DIRECTION + 1, lane], rows[_DIRECTION + 2, lane] = direction
    rows[_FAR, lane], packet.active[lane] = math.inf, -1 if math.isfinite(dot(origin, direction)) else 0


@inline
def shoot(packet: Packet) -> None:
    for lane in range(LANES):  # Embree asks for every bit of these to be set
        packet.rows[_GEOMETRY, lane] = packet.rows[_MASK, lane]
    active, rows, arguments = packet.active.ctypes.data, packet.rows.ctypes.data, packet.arguments.ctypes.data
    _call_with_four(packet.function_address, np.int64(active), packet.scene, np.int64(rows), np.int64(arguments))


@inline
def lane_result(packet: Packet, lane: int) -> tuple[Vector, float]:
    """The ray's direction and how far it went: infinitely far if it escaped, and below 0 if it was merely blocked."""
    rows = packet.rows
    direction = rows[_DIRECTION, lane] + 0.0, rows[_DIRECTION + 1, lane] + 0.0, rows[_DIRECTION + 2, lane] + 0.0
    return direction, rows[_FAR, lane] + 0.0


@kernel
def _trace(whole: Packet, packet_words: I32_2D, rays: F32_2D, hits: FacingHits) -> None:
    packet, active = whole.rows, whole.active
    for first in range(0, len(rays), LANES):
        for lane in range(LANES):
            ray: Array = rays[min(first + lane, len(rays) - 1)]
            for axis in range(3):
                packet[_ORIGIN + axis, lane], packet[_DIRECTION + axis, lane] = ray[axis], ray[4 + axis]
            packet[_FAR, lane], packet_words[_FACE, lane], active[lane] = ray[7], MISS, -1
        shoot(whole)
        for lane in range(min(LANES, len(rays) - first)):
            index, face = np.uint32(first + lane), packet_words[_FACE, lane]
            x, y, z = packet[_NORMAL, lane], packet[_NORMAL + 1, lane], packet[_NORMAL + 2, lane]
            along = x * packet[_DIRECTION, lane] + y * packet[_DIRECTION + 1, lane] + z * packet[_DIRECTION + 2, lane]
            area = math.sqrt(x * x + y * y + z * z) * (0.5 if along < 0 else -0.5)
            hits.faces[index], hits.distances[index] = face, packet[_FAR, lane]
            hits.barycentrics[index, 0], hits.barycentrics[index, 1] = packet[_U, lane], packet[_V, lane]
            hits.areas[index] = 0.0 if face == MISS else area
