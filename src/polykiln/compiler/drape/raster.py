"""Bakes what a mesh's vertices hold into its own atlas. It needs no rays, and so cannot miss."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polykiln.compiler.bake.filtering import Encoding, encode_tile
from polykiln.compiler.bake.gutters import fill_gutters
from polykiln.compiler.bake.texels import EMPTY, Coverage, Samples, Window
from polykiln.compiler.bake.tiles import tiles_of
from polykiln.core.arrays import F32_2D, F32_3D, I32_1D, I32_2D, I64_1D, U8_3D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.parallel import parallel_map

# Along each side of a texel.
_SAMPLES = 2
# Sharpening reads a texel's neighbours.
_MARGIN = 1
_NO_SAMPLES = Samples(np.zeros(0, np.int32), np.zeros((0, 2), np.float32), np.zeros((0, 2), np.int32))


class _Layout(NamedTuple):
    uvs: F32_2D
    rows: I32_2D
    size: int


def bake_vertices(mesh: Mesh, layers: Sequence[tuple[Attribute, int]], size: int) -> list[U8_3D]:
    """An image of each attribute, on the curve that is given with it, over the mesh's first UV set."""
    layout, tiles = _Layout(mesh.uv_sets[0].values, mesh.uv_sets[0].rows(mesh.faces), size), tiles_of(size)
    ends = np.zeros(len(tiles), np.int64)
    _deal(layout, tiles[0].width, ends, np.zeros(0, np.int32))
    starts = np.append(0, np.cumsum(ends))
    dealt = np.empty(starts[-1], np.int32)
    _deal(layout, tiles[0].width, starts[:-1].copy(), dealt)
    images = [np.zeros((size, size, attribute.values.shape[1]), np.uint8) for attribute, _ in layers]
    covered = np.zeros((size, size), np.bool_)

    def bake_tile(number: int) -> None:
        tile, window = tiles[number], tiles[number].grown(_MARGIN)
        owners = np.full((_SAMPLES * window.height, _SAMPLES * window.width), EMPTY, np.int32)
        weights = np.empty((*owners.shape, 2), np.float32)
        _rasterize(layout, dealt[starts[number] : starts[number + 1]], window, owners, weights)
        slots = np.empty((window.height, window.width), np.int32)
        everywhere = np.ones(slots.size, np.bool_)
        for (attribute, curve), image in zip(layers, images, strict=True):
            means = np.zeros((slots.size, image.shape[2]), np.float32)
            _average(attribute.values, attribute.rows(mesh.faces), owners, weights, slots, means)
            coverage = Coverage(window, slots, _NO_SAMPLES, everywhere)
            encoding = Encoding(image.shape[2], curve, 255, sharpened=True, rounded=True)
            image[tile.slices] = encode_tile(coverage, tile, means, everywhere, encoding)
            covered[tile.slices] = slots[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN] != EMPTY

    parallel_map(bake_tile, range(len(tiles)))
    fill_gutters(images, covered, tiles)
    return images


@inline
def _along(layout: _Layout, face: int, axis: int, scale: float, shift: float) -> tuple[float, float, float]:
    uvs, rows = layout.uvs, layout.rows
    return (
        uvs[rows[face, 0], axis] * scale + shift,
        uvs[rows[face, 1], axis] * scale + shift,
        uvs[rows[face, 2], axis] * scale + shift,
    )


@inline
def _tiles_reached(layout: _Layout, face: int, axis: int, side: int) -> tuple[int, int]:
    a, b, c = _along(layout, face, axis, float(layout.size), 0.0)
    return max(int(min(a, b, c)) - _MARGIN, 0) // side, min(int(max(a, b, c)) + _MARGIN, layout.size - 1) // side + 1


@kernel
def _deal(layout: _Layout, side: int, cursors: I64_1D, dealt: I32_1D) -> None:
    """Count the faces that reach each tile and, if there is room, list them."""
    across = (layout.size + side - 1) // side
    for face in range(len(layout.rows)):
        (left, right), (top, bottom) = _tiles_reached(layout, face, 0, side), _tiles_reached(layout, face, 1, side)
        for row in range(top, bottom):
            for tile in range(row * across + left, row * across + right):
                if len(dealt):
                    dealt[cursors[tile]] = face
                cursors[tile] += 1


@inline
def _claim(owners: Array, weights: Array, row: int, column: int, face: int, u: float, v: float) -> None:
    if owners[row, column] == EMPTY:
        owners[row, column], weights[row, column, 0], weights[row, column, 1] = face, u, v


@kernel
def _rasterize(layout: _Layout, faces: I32_1D, window: Window, owners: I32_2D, weights: F32_3D) -> None:
    """Faces that lie the right way round go first. The others, and those between samples, then take what is free."""
    height, width = owners.shape
    scale = float(_SAMPLES * layout.size)
    for is_late in (False, True):
        for face in faces:
            x, bx, cx = _along(layout, face, 0, scale, -_SAMPLES * window.left - 0.5)
            y, by, cy = _along(layout, face, 1, scale, -_SAMPLES * window.top - 0.5)
            # With v running down, a front face's area is negative.
            area = (bx - x) * (cy - y) - (by - y) * (cx - x)
            if area > 0 if is_late else area < 0:
                first, stop = max(math.ceil(min(x, bx, cx)), 0), min(math.floor(max(x, bx, cx)) + 1, width)
                for row in range(max(math.ceil(min(y, by, cy)), 0), min(math.floor(max(y, by, cy)) + 1, height)):
                    for column in range(first, stop):
                        u = ((column - x) * (cy - y) - (row - y) * (cx - x)) / area
                        v = ((row - y) * (bx - x) - (column - x) * (by - y)) / area
                        if min(u, v, 1 - u - v) >= -1e-9:
                            _claim(owners, weights, row, column, face, u, v)
            row, column = math.floor((y + by + cy) / 3 + 0.5), math.floor((x + bx + cx) / 3 + 0.5)
            if is_late and 0 <= row < height and 0 <= column < width:
                _claim(owners, weights, row, column, face, 1 / 3, 1 / 3)


@kernel
def _average(values: F32_2D, rows: I32_2D, owners: I32_2D, weights: F32_3D, slots: I32_2D, means: F32_2D) -> None:
    for slot in range(slots.size):
        top, left = divmod(slot, slots.shape[1])
        count = 0
        for row in range(_SAMPLES * top, _SAMPLES * (top + 1)):
            for column in range(_SAMPLES * left, _SAMPLES * (left + 1)):
                face, u, v = owners[row, column], weights[row, column, 0], weights[row, column, 1]
                if face != EMPTY:
                    count += 1
                    for channel in range(means.shape[1]):
                        a, b, c = (
                            values[rows[face, 0], channel],
                            values[rows[face, 1], channel],
                            values[rows[face, 2], channel],
                        )
                        means[slot, channel] += a + u * (b - a) + v * (c - a)
        slots[top, left] = slot if count else EMPTY
        for channel in range(means.shape[1]):
            means[slot, channel] /= max(count, 1)
