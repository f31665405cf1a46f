"""The two kinds of ray that a bake traces in bulk. Everything else is the same on every device."""

import math
from typing import Protocol

import numpy as np

from polykiln.core.arrays import F32_2D
from polykiln.core.kernels import kernel
from polykiln.geometry.embree_packets import FacingHits, first_hits_in_packets
from polykiln.geometry.rays import MISS, RayScene, Tracer, is_blocked, trace
from polykiln.geometry.vectors import add, add_scaled, dot, scale

# Columns of a probe: a point from which rays fan out over a hemisphere, in proportion to the cosine.
# The two shifts, from 0 to 1, move its pattern of rays from the pole and around it.
ORIGIN, RAY_COUNT, NORMAL, POLAR_SHIFT, FACE_NORMAL, TURN_SHIFT = 0, 3, 4, 7, 8, 11
PROBE_COLUMNS = 12
# The golden ratio's turn spreads any number of rays evenly.
TURN_PER_RAY = (math.sqrt(5) - 1) / 2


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
        means = np.empty((len(probes), 4), np.float32)
        _gather(self._scene.tracer(), probes, distances, means)
        return means


@kernel
def _gather(tracer: Tracer, probes: F32_2D, distances: bool, means: F32_2D) -> None:
    """gather.wgsl does the same."""
    for index in range(len(probes)):
        probe = probes[index]
        origin = probe[ORIGIN] + 0.0, probe[ORIGIN + 1] + 0.0, probe[ORIGIN + 2] + 0.0
        x, y, z = probe[NORMAL] + 0.0, probe[NORMAL + 1] + 0.0, probe[NORMAL + 2] + 0.0
        face_normal = probe[FACE_NORMAL] + 0.0, probe[FACE_NORMAL + 1] + 0.0, probe[FACE_NORMAL + 2] + 0.0
        # The x and y axes, turned by the shortest rotation that takes the nearer of +z and -z to the normal.
        pole = 1.0 if z >= 0.0 else -1.0
        bisector, fold = (x, y, z + pole), -1.0 / (1.0 + abs(z))
        right, up = add_scaled((1.0, 0.0, 0.0), bisector, x * fold), add_scaled((0.0, 1.0, 0.0), bisector, y * fold)
        open_sum, total, share = (0.0, 0.0, 0.0), 0.0, 1.0 / max(probe[RAY_COUNT], 1.0)
        for ray in range(int(probe[RAY_COUNT])):
            spread = (ray + probe[POLAR_SHIFT]) * share
            radius, angle = math.sqrt(spread), math.tau * (ray * TURN_PER_RAY + probe[TURN_SHIFT])
            direction = scale((x, y, z), math.sqrt(max(1.0 - spread, 0.0)))
            direction = add_scaled(add_scaled(direction, right, radius * math.cos(angle)), up, radius * math.sin(angle))
            # A smooth normal may tilt rays into their own face, which would show the facets. They bounce off it.
            direction = add_scaled(direction, face_normal, -2.0 * min(dot(direction, face_normal), 0.0))
            if distances:
                face, _, _, distance = trace(tracer, origin, direction, 0.0, math.inf)
                total += 0.0 if face == MISS else distance
            elif not is_blocked(tracer, origin, direction, 0.0, math.inf):
                open_sum, total = add(open_sum, direction), total + 1.0
        means[index, 0], means[index, 1], means[index, 2] = scale(open_sum, share)
        means[index, 3] = total * share
