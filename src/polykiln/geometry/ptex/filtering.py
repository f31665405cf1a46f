"""Bilinear filtering that is continuous across faces, whatever their sizes. runtime/shaders/ptex.wgsl does the same.

Each vertex has one value, and each edge one curve between its ends, which the faces on both sides compute alike. Within
half a texel of its border, a face is blended to those as a Coons patch. Where sizes agree, that is plain bilinear.
"""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, F64_2D, I32_1D, I32_2D, I64_1D, U16_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.material import FaceTexels
from polykiln.core.parallel import parallel_map
from polykiln.geometry.ptex.grids import starts_of
from polykiln.geometry.ptex.neighbours import MEETINGS, SUBFACE_TO_FIRST_HALF, shared_points, split_links

_POINTS_PER_TASK = 1 << 16


def corner_values(log_sizes: Array, starts: Array, texels: Array, links: I32_2D, points: I32_1D) -> F32_2D:
    """By `4 * face + corner`: the mean of the texels that touch that point. `points` is from `shared_points`."""
    widths, heights = (1 << log_sizes.astype(np.int64)).T
    firsts = starts[:, None] + np.stack([0 * widths, widths - 1, widths * heights - 1, widths * (heights - 1)], axis=1)
    # Where two subfaces meet a quad, they touch the middle of its edge.
    faces, edges, kinds = split_links(links[:, ::2].ravel())
    tees = np.flatnonzero((faces >= 0) & (kinds == SUBFACE_TO_FIRST_HALF))
    faces, edges = faces[tees], edges[tees]
    counts = np.where(edges % 2, heights[faces], widths[faces])
    steps = np.where(edges % 2, widths[faces], 1) * np.where(edges < 2, 1, -1)
    middles = [firsts[faces, edges] + steps * ((counts - less) // 2) for less in (0, 1)]
    owners = np.concatenate([points, points[tees], points[tees]])
    sums = np.stack(
        [np.bincount(owners, each) for each in texels[np.concatenate([firsts.ravel(), *middles])].T], axis=1
    )
    return np.asarray((sums / np.bincount(owners)[:, None])[points], np.float32)


class _Grids(NamedTuple):
    log_sizes: I32_2D
    starts: I64_1D
    texels: U16_2D
    links: I32_2D
    corners: F32_2D
    meetings: F64_2D


class Filter:
    def __init__(self, image: FaceTexels) -> None:
        starts, texels = starts_of(image.log_sizes)[:-1], np.ascontiguousarray(image.texels, np.uint16)
        corners = corner_values(image.log_sizes, starts, texels, image.links, shared_points(image.links))
        self._grids = _Grids(np.ascontiguousarray(image.log_sizes), starts, texels, image.links, corners, MEETINGS)

    def at(self, faces: Array, uv: Array) -> F32_2D:
        """In the texels' units. Past a border the slope goes on, so half a texel out it gives the neighbour's."""
        faces, uv = np.ascontiguousarray(faces, np.int32), np.ascontiguousarray(uv, np.float32)
        values = np.empty((len(faces), self._grids.texels.shape[1]), np.float32)
        tasks = [slice(first, first + _POINTS_PER_TASK) for first in range(0, len(faces), _POINTS_PER_TASK)]
        parallel_map(lambda task: _filter(self._grids, faces[task], uv[task], values[task]), tasks)
        return values


@inline
def _clamped(grids: _Grids, face: int, u: float, v: float, channel: int) -> float:
    width, height = 1 << grids.log_sizes[face, 0], 1 << grids.log_sizes[face, 1]
    x, y = min(max(u * width - 0.5, 0.0), width - 1.0), min(max(v * height - 0.5, 0.0), height - 1.0)
    across, up, texels = x - int(x), y - int(y), grids.texels
    low = grids.starts[face] + int(y) * width + int(x)
    high, step = low + (width if up > 0.0 else 0), 1 if across > 0.0 else 0
    lower = texels[low, channel] * (1.0 - across) + texels[low + step, channel] * across
    upper = texels[high, channel] * (1.0 - across) + texels[high + step, channel] * across
    return float(lower * (1.0 - up) + upper * up)


@inline
def _on_edge(grids: _Grids, face: int, edge: int, along: float, channel: int) -> float:
    u = along if edge == 0 else 1.0 - along if edge == 2 else 1.0 if edge == 1 else 0.0
    v = along if edge == 1 else 1.0 - along if edge == 3 else 1.0 if edge == 2 else 0.0
    return _clamped(grids, face, u, v, channel)


@inline
def _shared(grids: _Grids, face: int, edge: int, along: float, channel: int) -> float:
    """The edge's one curve. It is worked out from the side of the smaller face, whose ends are vertices."""
    link = grids.links[face, 2 * edge + (1 if along > 0.5 else 0)] + 0
    other, other_edge, start, rate = face, edge, 0.0, -1.0
    if link >= 0:
        other, other_edge, start, rate = (
            link >> 5,
            link >> 3 & 3,
            grids.meetings[link & 7, 0],
            grids.meetings[link & 7, 1],
        )
    if rate > 1.0:
        face, edge, other, other_edge = other, other_edge, face, edge
        along, start, rate = start - rate * along, start / rate, 1.0 / rate
    end = 1 if along > 0.5 else 0
    count = max(1 << grids.log_sizes[face, edge & 1], (1 << grids.log_sizes[other, other_edge & 1]) * abs(rate))
    nearness = max(1.0 - 2.0 * count * abs(along - end), 0.0)
    value = nearness * grids.corners[4 * face + (edge + end) % 4, channel]
    for turn in range(2 if nearness > 0.0 else 1):
        at = along if turn == 0 else end + 0.0
        both = _on_edge(grids, face, edge, at, channel) + _on_edge(grids, other, other_edge, start - rate * at, channel)
        value += both * (0.5 if turn == 0 else -0.5 * nearness)
    return float(value)


@kernel
def _filter(grids: _Grids, faces: I32_1D, uv: F32_2D, values: F32_2D) -> None:
    for point in range(len(faces)):
        face, u, v = faces[point] + 0, uv[point, 0] + 0.0, uv[point, 1] + 0.0
        to_side = max(1.0 - (0.5 - math.fabs(u - 0.5)) * (2 << grids.log_sizes[face, 0]), 0.0)
        to_end = max(1.0 - (0.5 - math.fabs(v - 0.5)) * (2 << grids.log_sizes[face, 1]), 0.0)
        u, v = min(max(u, 0.0), 1.0), min(max(v, 0.0), 1.0)
        corner = (2 if u > 0.5 else 3) if v > 0.5 else (1 if u > 0.5 else 0)
        for channel in range(values.shape[1]):
            value = own = _clamped(grids, face, u, v, channel)
            for axis in range(2):
                edge = (1 if u > 0.5 else 3) if axis == 0 else (2 if v > 0.5 else 0)
                along, share = (v, to_side) if axis == 0 else (u, to_end)
                if share > 0.0:
                    value += share * (_shared(grids, face, edge, along if edge < 2 else 1.0 - along, channel) - own)
            values[point, channel] = value - to_side * to_end * (grids.corners[4 * face + corner, channel] - own)
