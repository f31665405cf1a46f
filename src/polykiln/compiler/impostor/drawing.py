"""Draws the true octahedral impostor: to measure it, and as the reference for an engine's shader."""

import numpy as np

from polykiln.compiler.impostor.octahedron import GRID, Ball, direction_of, frames_around
from polykiln.core.arrays import F32_2D, F64_1D, U8_3D, Array
from polykiln.geometry.color import srgb_to_linear
from polykiln.geometry.sampling import unit_rows

MARCH_STEPS = 16


def draw_octahedral(
    ball: Ball, color: U8_3D, normal: U8_3D, toward_viewer: F64_1D, origins: F32_2D, directions: F32_2D
) -> tuple[Array, Array, Array]:
    """For each ray: coverage, linear colour and the normal."""
    side, starts = len(color) // GRID, (origins - ball.center) / ball.radius
    coverage, colors, normals = np.zeros((len(starts), 1)), np.zeros(starts.shape), np.zeros(starts.shape)
    for frame, weight in frames_around(toward_viewer):
        axes = ball.seen_from(direction_of(frame)).world_from_view
        window = tuple(slice(index * side, (index + 1) * side) for index in frame)
        start, along = (np.einsum("nc,cm->nm", each, axes) for each in (starts, directions))
        # Rows and columns: where each ray crosses the frame's middle plane, and how that moves with the height.
        slopes = along[:, [1, 0]].T / along[:, 2] * [[-side / 2], [side / 2]]
        middles = (start[:, [1, 0]].T * [[-1], [1]] + 1) * side / 2 - slopes * start[:, 2]
        heights = _first_heights(color[window], normal[window], middles, slopes)
        hit = np.flatnonzero(~np.isnan(heights))
        places = middles[:, hit] + slopes[:, hit] * heights[hit]
        paint, shape = _bilinear(color[window], places), _bilinear(normal[window], places) * 2 - 1
        share = weight * paint[:, 3:]
        coverage[hit] += share
        colors[hit] += share * srgb_to_linear(paint[:, :3])
        normals[hit] += share * np.einsum("nm,cm->nc", shape[:, :3], axes)
    return coverage[:, 0], colors / np.maximum(coverage, 1e-9), unit_rows(normals)


def _first_heights(color: U8_3D, normal: U8_3D, middles: Array, slopes: Array) -> Array:
    """Where each ray first goes under the frame's surface, in radii towards its camera; NaN if it never does."""
    surface = np.where(color[:, :, 3] > 0, normal[:, :, 3] / 127.5 - 1, np.nan)
    found = np.full(middles.shape[1], np.nan)
    for height in np.linspace(-1, 1, MARCH_STEPS, endpoint=False):  # the highest is written last
        seen = surface[tuple(np.clip(middles + slopes * height, 0, len(surface) - 1).astype(np.intp))]
        is_under = height <= seen
        found[is_under] = np.minimum(seen[is_under], height + 2 / MARCH_STEPS)
    return found


def _bilinear(image: U8_3D, places: Array) -> Array:
    """From 0 to 1. `places` are rows and columns, in texels from the image's corner."""
    last = len(image) - 1
    places = np.clip(places - 0.5, 0, last).astype(np.float32)
    row, column = firsts = np.minimum(places.astype(np.intp), last - 1)
    down, across = (places - firsts.astype(np.float32))[:, :, None]
    upper, lower = (image[at, column] * (1 - across) + image[at, column + 1] * across for at in (row, row + 1))
    values: Array = (upper + (lower - upper) * down) / 255
    return values
