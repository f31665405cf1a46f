"""The two kinds of ray that a bake traces in bulk. Everything else is the same on every device."""

import math
from typing import Protocol

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.embree_packets import (
    LANES,
    FacingHits,
    Packet,
    aim_lane,
    first_hits_in_packets,
    lane_result,
    scattered_packet,
    shoot,
)
from polykiln.geometry.rays import RayScene
from polykiln.geometry.vectors import add_scaled, dot, scale

# Columns of a probe: a point from which rays fan out over a hemisphere, in proportion to the cosine.
# The two shifts, from 0 to 1, move its pattern of rays from the pole and around it.
ORIGIN, RAY_COUNT, NORMAL, POLAR_SHIFT, FACE_NORMAL, TURN_SHIFT = 0, 3, 4, 7, 8, 11
PROBE_COLUMNS = 12
# The golden ratio's turn spreads any number of rays evenly.
TURN_PER_RAY = (math.sqrt(5) - 1) / 2
_TURN_COSINE, _TURN_SINE = math.cos(math.tau * TURN_PER_RAY), math.sin(math.tau * TURN_PER_RAY)


class Tracing(Protocol):
    """Safe to call from many threads."""

    device: str
    warnings: tuple[str, ...]

    def first_hits(self, rays: F32_2D) -> FacingHits:
        """Of rays as `cage.aim_rays` gives them."""

    def gather(self, probes: F32_2D, *, distances: bool) -> F32_2D:
        """Per probe, means over its rays: of the direction where it escapes, and then of whether it does.

        With `distances`, the last column is instead the mean distance to a hit, where a ray that escapes counts as 0.
        """


class CpuTracing:
    device = "cpu"
    warnings: tuple[str, ...] = ()

    def __init__(self, scene: RayScene) -> None:
        self._scene = scene

    def first_hits(self, rays: F32_2D) -> FacingHits:
        return first_hits_in_packets(self._scene, rays)

    def gather(self, probes: F32_2D, *, distances: bool) -> F32_2D:
        sums = np.zeros((len(probes), 4), np.float32)
        packet = scattered_packet(self._scene, distances=distances)
        _gather(packet, np.empty(LANES, np.int32), probes, distances, sums)
        return sums / np.maximum(probes[:, RAY_COUNT, None], 1)


@kernel
def _gather(packet: Packet, owners: I32_1D, probes: F32_2D, distances: bool, sums: F32_2D) -> None:
    """gpu_gather.wgsl does the same. `owners` is scratch space for each lane's probe."""
    lanes = 0
    for index in range(len(probes)):
        probe = probes[index]
        origin = probe[ORIGIN] + 0.0, probe[ORIGIN + 1] + 0.0, probe[ORIGIN + 2] + 0.0
        x, y, z = probe[NORMAL] + 0.0, probe[NORMAL + 1] + 0.0, probe[NORMAL + 2] + 0.0
        face_normal = probe[FACE_NORMAL] + 0.0, probe[FACE_NORMAL + 1] + 0.0, probe[FACE_NORMAL + 2] + 0.0
        # The x and y axes, turned by the shortest rotation that takes the nearer of +z and -z to the normal.
        pole = 1.0 if z >= 0.0 else -1.0
        bisector, fold = (x, y, z + pole), -1.0 / (1.0 + abs(z))
        right, up = add_scaled((1.0, 0.0, 0.0), bisector, x * fold), add_scaled((0.0, 1.0, 0.0), bisector, y * fold)
        share, angle = 1.0 / max(probe[RAY_COUNT], 1.0), math.tau * probe[TURN_SHIFT]
        cosine, sine = math.cos(angle), math.sin(angle)
        for ray in range(int(probe[RAY_COUNT])):
            spread = (ray + probe[POLAR_SHIFT]) * share
            radius = math.sqrt(spread)
            direction = scale((x, y, z), math.sqrt(max(1.0 - spread, 0.0)))
            direction = add_scaled(add_scaled(direction, right, radius * cosine), up, radius * sine)
            cosine, sine = cosine * _TURN_COSINE - sine * _TURN_SINE, sine * _TURN_COSINE + cosine * _TURN_SINE
            # A smooth normal may tilt rays into their own face, which would show the facets. They bounce off it.
            direction = add_scaled(direction, face_normal, -2.0 * min(dot(direction, face_normal), 0.0))
            aim_lane(packet, lanes, origin, direction)
            owners[lanes] = index
            lanes += 1
            if lanes == LANES:
                _settle(packet, owners, lanes, distances, sums)
                lanes = 0
    packet.active[lanes:] = 0
    _settle(packet, owners, lanes, distances, sums)


@inline
def _settle(packet: Packet, owners: I32_1D, lanes: int, distances: bool, sums: F32_2D) -> None:
    shoot(packet)
    for lane in range(lanes):
        direction, distance = lane_result(packet, lane)
        totals = sums[owners[lane]]
        if distances:
            totals[3] += distance if distance < math.inf else 0.0
        elif distance > 0.0:
            totals[0] += direction[0]
            totals[1] += direction[1]
            totals[2] += direction[2]
            totals[3] += 1.0
