"""A character's impostors: for steps of each clip, and from all sides, which triangle each texel sees."""

import math

import numpy as np

from polykiln.core.arrays import F32_2D, F32_3D, I32_2D, U8_3D, U32_1D, U32_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import parallel_map
from polykiln.runtime.clusters.packing import BACK_BITS, CLUSTER_WORDS, HEADER_WORDS
from polykiln.runtime.crowds.figure import Figure, Reel
from polykiln.runtime.crowds.layouts import (
    HEIGHT_BITS,
    IMPOSTOR_AZIMUTHS,
    IMPOSTOR_ELEVATIONS,
    IMPOSTOR_PAGE_BITS,
    IMPOSTOR_POSE_WORDS,
    IMPOSTOR_SIDE,
)
from polykiln.runtime.crowds.levels import page_clusters
from polykiln.runtime.crowds.stencils import stencils_of

# At 32 pixels, a limb moves about a pixel in one such step. Long clips and many get fewer.
_STEPS_PER_SECOND, _MOST_BYTES = 20, 32_000_000
# The level that a 1080-line picture would show at that size is the one that is pictured.
_COVERAGE = IMPOSTOR_SIDE / 1080


def pictured_level(figure: Figure) -> int:
    return min(sum(coverage > _COVERAGE for coverage in figure.coverages), len(figure.bodies) - 1)


def impostor_texels(figure: Figure) -> list[U32_2D]:
    """For each clip, the words of each step."""
    body = figure.bodies[pictured_level(figure)]
    pages = page_clusters(body)
    if len(pages) > 2**IMPOSTOR_PAGE_BITS:
        raise PolykilnError(f"a crowd's model has {len(body.triangles):,} triangles at its lightest. Build it first.")
    firsts = ((HEADER_WORDS + CLUSTER_WORDS * (len(starts) - 1)) // 2 for starts in pages)
    names = np.concatenate(
        [
            number << BACK_BITS | first + np.arange(starts[-1] - starts[0])
            for number, (starts, first) in enumerate(zip(pages, firsts, strict=True))
        ]
    ).astype(np.uint32)
    wanted = sum(reel.seconds for reel in figure.reels) * _STEPS_PER_SECOND
    rate = _STEPS_PER_SECOND * min(_MOST_BYTES / (4 * IMPOSTOR_POSE_WORDS * max(wanted, 1)), 1)
    axes, stencils = _view_axes(), stencils_of(body, figure.materials)

    def picture(pose: Array) -> U32_1D:
        texels = np.zeros(IMPOSTOR_POSE_WORDS, np.uint32)
        points = ((body.posed(pose) - figure.sphere[:3]) / figure.sphere[3]).astype(np.float32)
        _picture(points, body.triangles, names, stencils, axes, np.empty_like(points), texels)
        return texels

    return [np.stack(parallel_map(picture, _middles(reel, rate))) for reel in figure.reels]


def _middles(reel: Reel, steps_per_second: float) -> Array:
    count = max(round(reel.seconds * steps_per_second), 1)
    poses: Array = reel.poses[np.rint((np.arange(count) + 0.5) / count * (len(reel.poses) - 1)).astype(int)]
    return poses


def _view_axes() -> F32_3D:
    """Rows that point right, up and towards the viewer, as `view_axes` in shaders/impostors.wgsl."""
    elevation, azimuth = np.meshgrid(
        np.linspace(-math.pi / 2, math.pi / 2, IMPOSTOR_ELEVATIONS),
        np.linspace(0, 2 * math.pi, IMPOSTOR_AZIMUTHS, endpoint=False),
        indexing="ij",
    )
    right = np.stack([np.cos(azimuth), 0 * azimuth, -np.sin(azimuth)], axis=-1)
    toward = np.stack([np.cos(elevation) * np.sin(azimuth), np.sin(elevation), np.cos(elevation) * np.cos(azimuth)], -1)
    return np.stack([right, np.cross(toward, right), toward], axis=-2).reshape(-1, 3, 3).astype(np.float32)


@kernel
def _picture(
    points: F32_2D, triangles: I32_2D, names: U32_1D, stencils: U8_3D, views: F32_3D, seen: F32_2D, texels: U32_1D
) -> None:
    """`points` lie in the unit ball."""
    for view in range(len(views)):
        for vertex in range(len(points)):
            for axis in range(3):
                along = 0.0
                for each in range(3):
                    along += points[vertex, each] * views[view, axis, each]
                seen[vertex, axis] = (along + 1) / 2 * (2**HEIGHT_BITS if axis == 2 else IMPOSTOR_SIDE)
        for triangle in range(len(triangles)):
            a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
            _fill(seen, a, b, c, names[triangle], stencils[triangle], texels, view * IMPOSTOR_SIDE**2)


@inline
def _side(seen: F32_2D, start: int, end: int, x: float, y: float) -> float:
    across, up = seen[end, 0] - seen[start, 0], seen[end, 1] - seen[start, 1]
    return float(across * (y - seen[start, 1]) - up * (x - seen[start, 0]))


@inline
def _span(seen: F32_2D, a: int, b: int, c: int, axis: int) -> tuple[int, int]:
    low, high = min(seen[a, axis], seen[b, axis], seen[c, axis]), max(seen[a, axis], seen[b, axis], seen[c, axis])
    return max(math.ceil(low - 0.5), 0), min(math.floor(high + 0.5), IMPOSTOR_SIDE)


@inline
def _fill(seen: F32_2D, a: int, b: int, c: int, name: int, stencil: Array, texels: U32_1D, first: int) -> None:
    area = _side(seen, a, b, seen[c, 0], seen[c, 1])
    if not abs(area) > 0:
        return
    cells = 0.999 * len(stencil)
    (left, right), (bottom, top) = _span(seen, a, b, c, 0), _span(seen, a, b, c, 1)
    for row in range(bottom, top):
        for column in range(left, right):
            x, y = column + 0.5, row + 0.5
            on_a, on_b = _side(seen, b, c, x, y) / area, _side(seen, c, a, x, y) / area
            if min(on_a, on_b, 1 - on_a - on_b) >= -1e-6 and stencil[int(on_a * cells), int(on_b * cells)]:
                height = on_a * seen[a, 2] + on_b * seen[b, 2] + (1 - on_a - on_b) * seen[c, 2]
                word = min(max(int(height), 1), 2**HEIGHT_BITS - 1) << 32 - HEIGHT_BITS | name
                at = first + row * IMPOSTOR_SIDE + column
                texels[at] = max(texels[at], word)
