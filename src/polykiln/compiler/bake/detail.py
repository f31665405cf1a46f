"""A quick trial of how much detail each face of the target holds, so that the unwrapper can share out texels."""

import numpy as np

from polykiln.compiler.bake.matching import Matcher
from polykiln.compiler.bake.source import BakeSource, triangle_areas
from polykiln.compiler.bake.tracing import CpuTracing
from polykiln.core.arrays import F32_1D, Array
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges

# Three short lines on each face, each from near a corner towards the next: its middle, and its direction.
_MIDDLES = np.array([[1 / 6, 1 / 6], [2 / 3, 1 / 6], [1 / 6, 2 / 3]], np.float32)
_DIRECTIONS = np.array([[1, 0], [-1, 1], [0, -1]], np.float32)
# Points on a line are two texels of a default map apart.
_STEPS_ACROSS_SURFACE = 850
# Bilinear error grows with the square of the texel, so the least error in all has density go as the fourth root.
_DENSITY_POWER = 0.25
# Even a plain face keeps a share, and no face takes over the atlas.
_LEAST_DENSITY, _MOST_DENSITY = 0.6, 1.6
# Less than this is hidden by 8-bit rounding.
_NOISE_FLOOR = 0.004


def surface_detail(source: BakeSource, target: Mesh) -> F32_1D:
    """Per face, the texels per unit length that it deserves; the area-weighted mean of its square is 1."""
    corners = target.positions[target.faces]
    areas = triangle_areas(corners) + 1e-20
    lengths = np.linalg.norm(np.roll(corners, -1, axis=1) - corners, axis=2)
    steps = np.minimum(np.sqrt(areas.sum()) / _STEPS_ACROSS_SURFACE / (lengths + 1e-20), 1 / 6)
    matcher = Matcher(source, target, CpuTracing(source.rays))
    source.shader.decode(["color", "normal"])

    def roughness(span: tuple[int, int]) -> Array:
        along = steps[slice(*span), :, None, None] * np.array([[-1], [0], [1]], np.float32) * _DIRECTIONS[:, None]
        barycentrics = (_MIDDLES[:, None] + along).reshape(-1, 2).astype(np.float32)
        found = matcher.match(np.repeat(np.arange(*span, dtype=np.int32), 9), barycentrics)
        color = np.sqrt(np.maximum(source.shader.base_color(found.faces, found.barycentrics), 0))
        # Colour counts for more: it shows in any light.
        values = np.c_[source.shader.normals(found.faces, found.barycentrics) / 2, 2 * color].reshape(-1, 3, 3, 7)
        return np.asarray(np.linalg.norm(values[:, :, 0] - 2 * values[:, :, 1] + values[:, :, 2], axis=2).mean(axis=1))

    per_face = np.concatenate(parallel_map(roughness, ranges(len(areas), 2048)))
    vertices = target.faces.ravel()
    per_vertex = np.bincount(vertices, np.repeat(per_face * areas, 3)) / (
        np.bincount(vertices, np.repeat(areas, 3)) + 1e-30
    )
    density = (per_vertex[target.faces].mean(axis=1) + _NOISE_FLOOR) ** _DENSITY_POWER
    density = np.clip(density / np.sqrt(np.average(density**2, weights=areas)), _LEAST_DENSITY, _MOST_DENSITY)
    return np.asarray(density / np.sqrt(np.average(density**2, weights=areas)), np.float32)
