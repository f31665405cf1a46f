"""Fills a map with a function of the base's points, and stores it in 16 bits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polykiln.compiler.bake.gutters import fill_gutters
from polykiln.compiler.bake.texels import Window, cover, lay_out
from polykiln.compiler.bake.tiles import tiles_of
from polykiln.core.arrays import F32_2D, F32_3D, I32_1D, U16_3D, Array
from polykiln.core.material import Displacement, Image, Texture
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map

# In barycentric weight. A sliver's plane says little about what lies several of its widths away.
_FARTHEST_OUTSIDE = 0.3
_WHITE = 65_535


class Stored(NamedTuple):
    pixels: U16_3D
    scale: float
    bias: float
    uv_set: int

    def layer(self, name: str = "") -> Displacement:
        texture = Texture(Image(name, pixels=self.pixels), self.uv_set, wrap=("clamp", "clamp"))
        return Displacement(texture, self.scale, self.bias, is_vector=self.pixels.shape[2] == 3)


def filled_map(mesh: Mesh, atlas: int, size: int, channels: int, values: Callable[[I32_1D, F32_2D], Array]) -> F32_3D:
    """Texels just outside a chart continue its faces, so that filtering is as true at a seam as anywhere."""
    layout, tiles = lay_out(mesh, atlas, size), tiles_of(size)
    image, covered = np.zeros((size, size, channels), np.float32), np.zeros((size, size), np.bool_)

    def fill(tile: Window) -> None:
        coverage = cover(layout, tile)
        samples, rim = coverage.samples, np.flatnonzero(~coverage.inside)
        if not len(samples.faces):
            return
        planes, near = layout.corners[samples.faces[rim], 1:], samples.barycentrics[rim]
        beyond = np.vecdot(planes[..., 2:4], samples.texels[rim, None]) + planes[..., 4] - near
        reach = np.maximum(np.abs(beyond).max(axis=1, keepdims=True), _FARTHEST_OUTSIDE)
        samples.barycentrics[rim] = near + beyond * (_FARTHEST_OUTSIDE / reach)
        columns, rows = samples.texels.T
        image[rows, columns] = values(samples.faces, samples.barycentrics).reshape(len(rows), channels)
        covered[rows, columns] = True

    parallel_map(fill, tiles)
    fill_gutters([image], covered, tiles)
    return image


def stored(image: F32_3D, uv_set: int) -> Stored:
    low = float(image.min())
    scale = float(image.max()) - low or 1.0
    return Stored(np.rint((image - low) * (_WHITE / scale)).astype(np.uint16), scale, low, uv_set)
