"""Crossed cut-out cards, for viewers that have no impostor shader. Each side shows the frame that faces it."""

import itertools
from collections.abc import Sequence

import numpy as np

from polykiln.compiler.impostor.octahedron import GRID, Ball, direction_of, frames_around
from polykiln.core.arrays import U8_3D, Array
from polykiln.core.mesh import Attribute, Mesh

Axis = tuple[int, int, int]
_SQUARE: list[Axis] = [(1, 0, 0), (0, 0, 1), (0, 1, 0)]
_UPRIGHT: list[Axis] = [(1, 0, 1), (1, 0, -1)]
_LEANING: list[Axis] = [(1, 1, 0), (1, -1, 0), (0, 1, 1), (0, 1, -1)]
# The normals of the planes, fewest first. More fill a round model's outline, and fatten a slender one's.
ARRANGEMENTS = (_SQUARE, _SQUARE + _UPRIGHT, _SQUARE + _UPRIGHT + _LEANING)


def cards(ball: Ball, color: U8_3D, normal: U8_3D, planes: Sequence[Axis]) -> Mesh:
    """Two single-sided quads in each plane, cropped to what they show. A frame's own axes are their tangent space."""
    side, rows = len(color) // GRID, []
    for axis in planes:
        frames = [max(frames_around(sign * np.array(axis, float)), key=lambda each: each[1])[0] for sign in (1, -1)]
        windows = [tuple(slice(index * side, (index + 1) * side) for index in frame) for frame in frames]
        front, back = (_mean_height(color[window], normal[window]) for window in windows)
        for frame, window, height in zip(frames, windows, ((front - back) / 2, (back - front) / 2), strict=True):
            right, up, toward = ball.seen_from(direction_of(frame)).world_from_view.T
            (top, bottom), (first, last) = (_extent(color[window][:, :, 3].any(axis=other)) for other in (1, 0))
            for down, across in itertools.product((top, bottom), (first, last)):
                point = ball.center + ball.radius * ((2 * across - 1) * right + (1 - 2 * down) * up + height * toward)
                rows.append([*point, *toward, *right, 1, (frame[1] + across) / GRID, (frame[0] + down) / GRID])
    positions, normals, tangents, uvs = map(np.ascontiguousarray, np.hsplit(np.array(rows, np.float32), [3, 6, 10]))
    faces = (np.arange(0, len(rows), 4)[:, None] + [0, 2, 3, 0, 3, 1]).reshape(-1, 3).astype(np.int32)
    return Mesh(
        positions=positions,
        faces=faces,
        normals=Attribute(normals),
        tangents=Attribute(tangents),
        uv_sets=(Attribute(uvs),),
    )


def _mean_height(color: U8_3D, normal: U8_3D) -> float:
    """Towards the camera, in radii."""
    coverage = color[:, :, 3] / 255
    return float(np.sum((normal[:, :, 3] / 127.5 - 1) * coverage) / max(coverage.sum(), 1e-9))


def _extent(used: Array) -> tuple[float, float]:
    """As shares of the frame's side."""
    texels = np.flatnonzero(used) if used.any() else np.array([len(used) // 2])
    return texels[0] / len(used), (texels[-1] + 1) / len(used)
