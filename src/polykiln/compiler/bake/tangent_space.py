"""Directions in the target's tangent frame, such that an engine's decoding gives them back."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.compiler.bake.texels import Samples
from polykiln.core.arrays import F32_2D, I32_1D
from polykiln.core.kernels import kernel
from polykiln.core.mesh import Mesh
from polykiln.geometry.vectors import blend, cross, dot, length, load, normalize, store


class Frames(NamedTuple):
    """Three rows per face."""

    normals: F32_2D
    tangents: F32_2D


def frames_of(target: Mesh) -> Frames:
    if target.normals is None or target.tangents is None:
        raise ValueError("a tangent-space map needs the target's normals and tangents")
    return Frames(*(each.values[each.rows(target.faces).ravel()] for each in (target.normals, target.tangents)))


def to_tangent_space(frames: Frames, samples: Samples, directions: F32_2D) -> F32_2D:
    encoded = np.empty((len(directions), 3), np.float32)
    _encode(frames, samples.faces, samples.barycentrics, directions, encoded)
    return encoded


@kernel
def _encode(frames: Frames, faces: I32_1D, barycentrics: F32_2D, directions: F32_2D, encoded: F32_2D) -> None:
    normals, tangents = frames
    for point in range(len(faces)):
        row, u, v = 3 * faces[point], np.float64(barycentrics[point, 0]), np.float64(barycentrics[point, 1])
        normal = blend(load(normals, row), load(normals, row + 1), load(normals, row + 2), u, v)
        tangent = blend(load(tangents, row), load(tangents, row + 1), load(tangents, row + 2), u, v)
        sign = tangents[row, 3] * (1.0 - u - v) + tangents[row + 1, 3] * u + tangents[row + 2, 3] * v
        # Once interpolated, the tangent is not square to the normal, and glTF leaves it so. This inverts that frame,
        # times both squared lengths, which spares the divisions that would make each a unit vector.
        direction, skew = load(directions, point), dot(normal, tangent)
        along_tangent, along_normal = dot(direction, tangent), dot(direction, normal)
        tangent_length, normal_length = length(tangent), length(normal)
        x = tangent_length * (dot(normal, normal) * along_tangent - skew * along_normal)
        y = math.copysign(tangent_length * normal_length, sign) * dot(direction, cross(normal, tangent))
        z = normal_length * (dot(tangent, tangent) * along_normal - skew * along_tangent)
        # Two-channel formats rebuild z as positive, so it never goes below the surface.
        store(encoded, point, normalize((x, y, max(z, 1e-6))))
