"""A picture of a mesh's UVs: a colour for each chart, its outline, and its triangles."""

import colorsys
import math

import numpy as np

from polykiln.core.arrays import F32_2D, I32_2D, U8_3D
from polykiln.geometry.grouping import first_equal_rows
from polykiln.geometry.rays import RayScene
from polykiln.geometry.topology import face_components, twin_edges
from polykiln.inspection.page.pictures import line_cover, on_stage, pixels_from_edges

_CHART_COLORS = 255 * np.array([colorsys.hls_to_rgb(step * 0.382 % 1, 0.64, 0.42) for step in range(21)], np.float32)
_BORDER_COLOR = 245


def draw_uv_layout(corner_uvs: F32_2D, side: int) -> tuple[U8_3D, tuple[float, float]]:
    """Three rows of `corner_uvs` to a face. It also gives the UVs at the picture's edges: past 0 and 1 if they tile."""
    corner_uvs = np.nan_to_num(corner_uvs, posinf=0, neginf=0)
    low, high = min(math.floor(corner_uvs.min() + 0.01), 0), max(math.ceil(corner_uvs.max() - 0.01), 1)
    faces: I32_2D = first_equal_rows(corner_uvs).reshape(-1, 3)
    points = (corner_uvs.astype(np.float64) - low) * (side / (high - low))
    # Each face lies at a depth of its own, so that the same one always wins where they overlap.
    depths = np.repeat(np.linspace(0, 1, len(faces)), 3)
    own_corners = np.arange(len(points), dtype=np.int32).reshape(-1, 3)
    scene = RayScene(np.column_stack([points, depths]).astype(np.float32), own_corners)
    origins = np.full((side, side, 3), -1, np.float32)
    origins[..., 0], origins[..., 1] = np.arange(side) + 0.5, np.arange(side)[:, None] + 0.5
    hits = scene.first_hits(origins.reshape(-1, 3), np.array([0, 0, 1], np.float32))
    pixels = np.flatnonzero(hits.faces >= 0)
    hit = hits.faces[pixels]
    distances = pixels_from_edges(points, own_corners, hit, hits.barycentrics.take(pixels, axis=0))
    # A corner's half-edge runs to the next corner, and so lies opposite the one before.
    is_inner = (twin_edges(faces, len(points)) >= 0).reshape(-1, 3)[:, [1, 2, 0]]
    to_border = distances + is_inner.take(hit, axis=0) * np.float32(side)
    colors = _CHART_COLORS.take(face_components(faces, len(points))[0][hit] % len(_CHART_COLORS), axis=0)
    colors *= (1 - 0.55 * line_cover(distances, 0.3))[:, None]
    colors += (_BORDER_COLOR - colors) * 0.8 * line_cover(to_border, 1.0)[:, None]
    return on_stage((side, side), pixels, colors, np.ones(len(pixels), np.float32)), (low, high)
