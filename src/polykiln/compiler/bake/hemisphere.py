"""Occlusion, bent normals and thickness: a few rays per texel, shared between texels that lie together.

Neighbouring texels shoot different directions, chosen so that every small window holds an even set of them.
Averaging over such a window then gives the quality of many rays for the price of few.
"""

import math
from typing import NamedTuple

import numpy as np

from polykiln.compiler.bake.texels import EMPTY, Coverage, Samples, Window
from polykiln.compiler.bake.tracing import (
    FACE_NORMAL,
    NORMAL,
    ORIGIN,
    POLAR_SHIFT,
    PROBE_COLUMNS,
    RAY_COUNT,
    TURN_SHIFT,
)
from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, I32_2D
from polykiln.core.kernels import kernel
from polykiln.core.mesh import Mesh
from polykiln.geometry.vectors import add_scaled, area_normal, blend, dot, load, normalize, scale, subtract

# Shared over each radius in texels, so many rays give less error than 64 unshared ones.
_DEFAULT_RAYS_BY_RADIUS = 64, 22, 11, 6
# From so many on, a wider radius would blur more than it denoises.
_ENOUGH_RAYS_BY_RADIUS = 256, 96, 32
# Rays start this far off their face: many times float32's error in the working frame, and far below a texel.
_LIFT = 4e-6
# How the two shifts step from texel to texel: found by search, as leaving the least noise after sharing.
_POLAR_PER_COLUMN, _POLAR_PER_ROW, _TURN_PER_COLUMN, _TURN_PER_ROW = 0.85905, 0.83519, 0.57147, 0.25969
_TURN_PER_SUBSAMPLE = math.sqrt(2) - 1
# A neighbour counts for nothing when its normal differs by this much, as a chord of the unit sphere,
_UNLIKE_NORMAL = 0.5
# or when it is this many times farther on the source than it is in the image.
_UNLIKE_DISTANCE = 2.5


class Sampling(NamedTuple):
    rays_per_texel: int
    filter_radius: int


def plan_sampling(rays_per_texel: int | None, size: int) -> Sampling:
    """Small maps have few texels to share between, and those are far apart, so each shoots more of its own."""
    widest = 3 if size > 1024 else 2 if size > 512 else 1 if size > 128 else 0
    rays = rays_per_texel or _DEFAULT_RAYS_BY_RADIUS[widest]
    return Sampling(rays, min(widest, sum(rays < enough for enough in _ENOUGH_RAYS_BY_RADIUS)))


def make_probes(
    mesh: Mesh, samples: Samples, faces: I32_1D, barycentrics: F32_2D, normals: F32_2D, rays_per_texel: int
) -> F32_2D:
    """At these points of the source, on the side that `normals` point to."""
    probes = np.empty((len(faces), PROBE_COLUMNS), np.float32)
    rays = max(round(rays_per_texel / samples.per_texel), 1)
    _probes(mesh.positions, mesh.faces, faces, barycentrics, normals, samples.texels, samples.per_texel, rays, probes)
    return probes


def share_between_texels(
    values: F32_2D, coverage: Coverage, positions: F32_2D, normals: F32_2D, texel_areas: F32_1D, radius: int
) -> F32_2D:
    """Average each texel's values with those of neighbours whose points of the source are near and face alike."""
    shared = np.empty_like(values)
    guide = coverage.window, coverage.slots, coverage.samples.texels, positions, normals, texel_areas
    _share(*guide, radius, values, shared)
    return shared


@kernel
def _probes(
    positions: F32_2D,
    corners: I32_2D,
    faces: I32_1D,
    barycentrics: F32_2D,
    normals: F32_2D,
    texels: I32_2D,
    per_texel: int,
    rays: int,
    probes: F32_2D,
) -> None:
    for index in range(len(faces)):
        face, probe, normal = faces[index], probes[index], load(normals, index)
        a, b, c = (
            load(positions, corners[face, 0]),
            load(positions, corners[face, 1]),
            load(positions, corners[face, 2]),
        )
        face_normal = normalize(area_normal(a, b, c))
        face_normal = scale(face_normal, 1.0 if dot(face_normal, normal) >= 0.0 else -1.0)
        point = blend(a, b, c, np.float64(barycentrics[index, 0]), np.float64(barycentrics[index, 1]))
        probe[ORIGIN], probe[ORIGIN + 1], probe[ORIGIN + 2] = add_scaled(point, face_normal, _LIFT)
        probe[NORMAL], probe[NORMAL + 1], probe[NORMAL + 2] = normal
        probe[FACE_NORMAL], probe[FACE_NORMAL + 1], probe[FACE_NORMAL + 2] = face_normal
        texel, subsample = index // per_texel, index % per_texel
        polar = texels[texel, 0] * _POLAR_PER_COLUMN + texels[texel, 1] * _POLAR_PER_ROW
        turn = texels[texel, 0] * _TURN_PER_COLUMN + texels[texel, 1] * _TURN_PER_ROW + subsample * _TURN_PER_SUBSAMPLE
        probe[POLAR_SHIFT] = (subsample + polar - math.floor(polar)) / per_texel
        probe[TURN_SHIFT], probe[RAY_COUNT] = turn - math.floor(turn), rays


@kernel
def _share(
    window: Window,
    slots: I32_2D,
    texels: I32_2D,
    positions: F32_2D,
    normals: F32_2D,
    texel_areas: F32_1D,
    radius: int,
    values: F32_2D,
    shared: F32_2D,
) -> None:
    for slot in range(len(texels)):
        column, row = texels[slot, 0] - window.left, texels[slot, 1] - window.top
        position, normal = load(positions, slot), load(normals, slot)
        squared_step = _UNLIKE_DISTANCE**2 * texel_areas[slot]
        first_three, last, total = (0.0, 0.0, 0.0), 0.0, 0.0
        for down in range(max(-radius, -row), min(radius + 1, window.height - row)):
            for across in range(max(-radius, -column), min(radius + 1, window.width - column)):
                other = slots[np.uint32(row + down), np.uint32(column + across)]
                if other == EMPTY:
                    continue
                neighbor = np.uint32(other)
                offset, turn = subtract(load(positions, neighbor), position), subtract(load(normals, neighbor), normal)
                if dot(offset, offset) <= squared_step * (down * down + across * across):
                    likeness = max(1.0 - dot(turn, turn) * (1.0 / _UNLIKE_NORMAL**2), 0.0)
                    tent = (radius + 2 - max(abs(down), 1)) * (radius + 2 - max(abs(across), 1))
                    weight = tent * likeness * likeness
                    first_three = add_scaled(first_three, load(values, neighbor), weight)
                    last, total = last + weight * values[neighbor, 3], total + weight
        shared[slot, 0], shared[slot, 1], shared[slot, 2] = scale(first_three, 1.0 / total)
        shared[slot, 3] = last / total
