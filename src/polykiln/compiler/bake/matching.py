"""The first step of a bake: which point of the source each point of the target shows."""

from dataclasses import dataclass

import numpy as np

from polykiln.compiler.bake.cage import ANY_PART, Cage, aim_rays, fit_cage
from polykiln.compiler.bake.source import BakeSource
from polykiln.compiler.bake.tracing import Tracing
from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Mesh
from polykiln.geometry.embree_packets import FacingHits
from polykiln.geometry.rays import MISS, RayScene, Tracer, facing_of_last_hit, trace
from polykiln.geometry.vectors import Vector, add_scaled, scale

# Source this near to the target is its own, and is not worth a second ray to prove it.
_PLAINLY_OWN = 1e-3
# Where other faces of the target are in the way, a ray is trusted for this share of the distance to them.
_CLEARANCE_SHARE = 0.8
# A peak that the cage's samples missed is sought this many ray lengths above it.
_SEARCH_ABOVE = 2.0
_MOST_LAYERS = 8
# Comfortably more than float32's error in the working frame.
_STEP_PAST = 1e-6


@dataclass(frozen=True)
class Matches:
    faces: I32_1D
    barycentrics: F32_2D
    heights: F32_1D  # of the source above the target
    face_areas: F32_1D
    missed: Array  # the indices of those that no ray found, and that are the source's closest point instead
    rays: F32_2D


class Matcher:
    """Takes the outermost hit within the cage that faces outward, is of the same part, and is not another face's."""

    def __init__(self, source: BakeSource, target: Mesh, tracing: Tracing, *, farthest: float = 0.0) -> None:
        self.source, self.tracing = source, tracing
        self.cage: Cage = fit_cage(source, target, farthest)
        self._target_rays = RayScene(target.positions, target.faces)

    def match(self, faces: I32_1D, barycentrics: F32_2D) -> Matches:
        return self.follow(faces, aim_rays(self.cage, faces, barycentrics))

    def follow(self, faces: I32_1D, rays: F32_2D) -> Matches:
        """Match these rays, which belong to these faces of the target."""
        source, hits = self.source, self.tracing.first_hits(rays)
        tracers = source.rays.tracer(), self._target_rays.tracer()
        _review(*tracers, source.mesh.part_ids, self.cage.parts, faces, rays, hits)
        missed = np.flatnonzero(hits.faces == MISS)
        if len(missed):
            lost = rays[missed]
            points = lost[:, :3] + lost[:, 4:7] * lost[:, 3:4]
            closest = source.locator.closest(points, self.cage.parts[faces[missed]])
            offsets = source.shader.positions(closest.faces, closest.barycentrics) - points
            hits.faces[missed], hits.barycentrics[missed] = closest.faces, closest.barycentrics
            hits.distances[missed], hits.areas[missed] = -np.vecdot(offsets, lost[:, 4:7]), np.inf
        return Matches(*hits, missed, rays)


@inline
def _search(
    source: Tracer, source_parts: I32_1D, part: int, point: Vector, outward: Vector, start: float, stop: float
) -> tuple[int, float, float, float, float]:
    """The first acceptable hit between two heights above `point`: its face, `u`, `v`, height and area."""
    sign = 1.0 if stop > start else -1.0
    origin, direction, near = add_scaled(point, outward, start), scale(outward, sign), 0.0
    for _ in range(_MOST_LAYERS):
        face, u, v, distance = trace(source, origin, direction, near, abs(stop - start))
        if face == MISS:
            break
        area = facing_of_last_hit(source) * -sign
        if area > 0.0 and (part == ANY_PART or source_parts[face] == part):
            return face, u, v, start + sign * distance, area
        near = distance + _STEP_PAST
    return MISS, 0.0, 0.0, 0.0, 0.0


@kernel
def _review(
    source: Tracer,
    target: Tracer,
    source_parts: I32_1D,
    target_parts: I32_1D,
    faces: I32_1D,
    rays: F32_2D,
    hits: FacingHits,
) -> None:
    """Replace the first hits that will not do, and turn distances into heights."""
    for index in range(len(faces)):
        ray, part, face = rays[index], target_parts[faces[index]], hits.faces[index]
        top, bottom = ray[3] + 0.0, ray[3] - (ray[7] + 0.0)
        height = top - hits.distances[index]
        acceptable = hits.areas[index] > 0.0 and (part == ANY_PART or source_parts[face] == part)
        hits.distances[index] = height
        if acceptable and abs(height) < _PLAINLY_OWN:
            continue
        outward = 0.0 - ray[4], 0.0 - ray[5], 0.0 - ray[6]
        point = add_scaled((ray[0] + 0.0, ray[1] + 0.0, ray[2] + 0.0), outward, -top)
        found = (
            face + 0,
            hits.barycentrics[index, 0] + 0.0,
            hits.barycentrics[index, 1] + 0.0,
            height,
            hits.areas[index] + 0.0,
        )
        if not acceptable:
            found = _search(source, source_parts, part, point, outward, top, bottom)
        if found[0] == MISS:
            found = _search(source, source_parts, part, point, outward, top, top + _SEARCH_ABOVE * ray[7])
        if abs(found[3]) >= _PLAINLY_OWN:
            # Beyond another face of the target, such as a horn's over a neck, the source belongs to that face.
            toward = scale(outward, 1.0 if found[3] > 0.0 else -1.0)
            blocker, _, _, clearance = trace(target, point, toward, 10.0 * _STEP_PAST, abs(found[3]))
            if blocker != MISS and found[3] > 0.0:
                nearer = _search(source, source_parts, part, point, outward, _CLEARANCE_SHARE * clearance, bottom)
                found = found if nearer[0] == MISS else nearer
            elif blocker != MISS and clearance < 0.5 * abs(found[3]) and facing_of_last_hit(target) > 0.0:
                # A face that is met from behind is a neighbour's, which this one dips into.
                found = MISS, 0.0, 0.0, 0.0, 0.0
        hits.faces[index], hits.barycentrics[index, 0], hits.barycentrics[index, 1] = found[0], found[1], found[2]
        hits.distances[index], hits.areas[index] = found[3], found[4]
