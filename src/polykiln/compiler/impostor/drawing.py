"""Draws an impostor both ways, to measure it. `draw_octahedral` is the reference for an engine's shader."""

import numpy as np

from polykiln.compiler.impostor.octahedron import GRID, Ball, direction_of, frames_around
from polykiln.core.arrays import BOOL_1D, F32_2D, F64_1D, U8_3D, Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.color import srgb_to_linear
from polykiln.geometry.sampling import unit_rows

PARALLAX_STEPS = 2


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
        heights = np.zeros(len(starts))
        for _ in range(PARALLAX_STEPS + 1):
            points = start + along * ((heights - start[:, 2]) / along[:, 2])[:, None]
            places = (np.stack([-points[:, 1], points[:, 0]]) + 1) / 2 * side
            shape = _bilinear(normal[window], places) * 2 - 1
            heights = shape[:, 3]
        paint = _bilinear(color[window], places)
        share = weight * paint[:, 3:]
        coverage += share
        colors += share * srgb_to_linear(paint[:, :3])
        normals += share * np.einsum("nm,cm->nc", shape[:, :3], axes)
    return coverage[:, 0], colors / np.maximum(coverage, 1e-9), unit_rows(normals)


def covered_by_cards(cards: Mesh, color: U8_3D, origins: F32_2D, direction: F32_2D) -> BOOL_1D:
    """For parallel rays. A card is four vertices: top left, top right, bottom left, bottom right."""
    covered = np.zeros(len(origins), np.bool_)
    for quad, uvs in zip(cards.positions.reshape(-1, 4, 3), cards.uv_sets[0].values.reshape(-1, 4, 2), strict=True):
        basis = np.stack([quad[1] - quad[0], quad[2] - quad[0], direction], axis=1).astype(np.float64)
        if np.linalg.det(basis) > 0:
            shares = np.einsum("mc,nc->nm", np.linalg.inv(basis)[:2], origins - quad[0])
            on_card = np.flatnonzero(((shares >= 0) & (shares <= 1)).all(axis=1))
            places = (uvs[0] + shares[on_card] * (uvs[3] - uvs[0]))[:, ::-1].T * len(color)
            covered[on_card] |= _bilinear(color[:, :, 3:], places)[:, 0] >= 0.5
    return covered


def _bilinear(image: U8_3D, places: Array) -> Array:
    """From 0 to 1. `places` are rows and columns, in texels from the image's corner."""
    from scipy.ndimage import map_coordinates

    channels = image.transpose(2, 0, 1)
    return np.column_stack([map_coordinates(each, places - 0.5, float, 1, "nearest") for each in channels]) / 255
