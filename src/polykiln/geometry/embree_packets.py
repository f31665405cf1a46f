"""Rays that run side by side, such as those of neighbouring texels, traced eight at a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, I32_2D, Array
from polykiln.core.kernels import intrinsic, kernel
from polykiln.geometry.embree import address_of, aligned_words
from polykiln.geometry.rays import MISS, RayScene

# Sixteen gain little more, and only with AVX-512. Embree loops over single rays where it has no such packets.
_LANES = 8
# Rows of Embree's RTCRayHit8.
_ORIGIN, _DIRECTION, _FAR, _MASK, _NORMAL, _U, _V, _FACE = 0, 4, 8, 9, 12, 15, 16, 17
_PACKET_ROWS = 32
_COHERENT, _ALL_FEATURES = 1 << 16, -1


class FacingHits(NamedTuple):
    faces: I32_1D  # -1 on a miss
    barycentrics: F32_2D
    distances: F32_1D
    areas: F32_1D  # of the face that was hit: positive from its front, negative from behind, 0 on a miss


def first_hits_in_packets(scene: RayScene, rays: F32_2D) -> FacingHits:
    """On this thread. A ray is 8 finite numbers: origin, one unused, direction, and the farthest distance."""
    count = len(rays)
    hits = FacingHits(np.empty(count, np.int32), np.empty((count, 2), np.float32), *np.empty((2, count), np.float32))
    words = aligned_words((_PACKET_ROWS + 2) * _LANES).reshape(-1, _LANES)
    words[_MASK] = -1
    packet, active, arguments = words[:_PACKET_ROWS], words[-2], words[-1]
    arguments[:2] = _COHERENT, _ALL_FEATURES
    handle, address = scene.tracer().scene, address_of("rtcIntersect8")
    _trace(address, handle, arguments.ctypes.data, active, packet.view(np.float32), packet, rays, hits)
    return hits


@intrinsic
def _call_with_four(typing_context: Any, address: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    from llvmlite import ir
    from numba import types

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        function = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 4)
        builder.call(builder.inttoptr(values[0], function.as_pointer()), values[1:])

    return types.void(*[types.int64] * 5), emit


@kernel
def _trace(
    address: int,
    scene: int,
    arguments: int,
    active: I32_1D,
    packet: F32_2D,
    packet_words: I32_2D,
    rays: F32_2D,
    hits: FacingHits,
) -> None:
    for first in range(0, len(rays), _LANES):
        for lane in range(_LANES):
            ray: Array = rays[min(first + lane, len(rays) - 1)]
            for axis in range(3):
                packet[_ORIGIN + axis, lane], packet[_DIRECTION + axis, lane] = ray[axis], ray[4 + axis]
            packet[_FAR, lane], packet_words[_FACE, lane], active[lane] = ray[7], MISS, -1
        _call_with_four(address, np.int64(active.ctypes.data), scene, np.int64(packet.ctypes.data), arguments)
        for lane in range(min(_LANES, len(rays) - first)):
            index, face = np.uint32(first + lane), packet_words[_FACE, lane]
            x, y, z = packet[_NORMAL, lane], packet[_NORMAL + 1, lane], packet[_NORMAL + 2, lane]
            along = x * packet[_DIRECTION, lane] + y * packet[_DIRECTION + 1, lane] + z * packet[_DIRECTION + 2, lane]
            area = math.sqrt(x * x + y * y + z * z) * (0.5 if along < 0 else -0.5)
            hits.faces[index], hits.distances[index] = face, packet[_FAR, lane]
            hits.barycentrics[index, 0], hits.barycentrics[index, 1] = packet[_U, lane], packet[_V, lane]
            hits.areas[index] = 0.0 if face == MISS else area
