"""All faces in one ordinary image, each inside a gutter that holds its neighbours' texels."""

import math
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_2D, I32_2D, Array
from polykiln.core.material import FaceTexels
from polykiln.geometry.ptex.filtering import Filter
from polykiln.geometry.ptex.grids import batches, starts_of, stored_as


@dataclass(frozen=True)
class Atlas:
    log_sizes: I32_2D
    places: Array  # the column and the row of each face's first texel, from the bottom left
    side: int

    def uvs(self, faces: Array, uv: Array) -> F32_2D:
        """The two broadcast."""
        upward = (self.places[faces] + uv * (1 << self.log_sizes[faces])) / self.side
        return np.asarray(upward * (1, -1) + (0, 1), np.float32)

    def cut(self, pixels: Array) -> Array:
        """The faces' own texels."""
        texels = np.empty((starts_of(self.log_sizes)[-1], pixels.shape[2]), pixels.dtype)
        for faces, numbers in batches(self.log_sizes):
            rows, columns = np.ogrid[: numbers.shape[1], : numbers.shape[2]]
            left, bottom = self.places[faces].T[..., None, None]
            texels[numbers] = pixels[::-1][bottom + rows, left + columns]
        return texels

    def painted(self, image: FaceTexels) -> Array:
        """At any sizes. A bilinear sampler then gives what `Filter` does, where neighbours are alike."""
        dtype, filter = image.texels.dtype, Filter(image)
        # Mips blend in what lies between the faces, so that is no stranger's colour.
        pixels = np.empty((self.side, self.side, image.texels.shape[1]), dtype)
        pixels[:] = stored_as(image.texels[:: 1 + len(image.texels) // 4096].mean(axis=0), dtype)
        for faces, numbers in batches(self.log_sizes):
            _, height, width = numbers.shape
            rows, columns = np.mgrid[-1 : height + 1, -1 : width + 1].reshape(2, -1)
            uv = np.stack([(columns + 0.5) / width, (rows + 0.5) / height], axis=1, dtype=np.float32)
            uv[[0, width + 1, -width - 2, -1]] = (0, 0), (1, 0), (0, 1), (1, 1)
            values = filter.at(faces.repeat(len(uv)), np.tile(uv, (len(faces), 1)))
            _aim_corners(values.reshape(len(faces), height + 2, width + 2, -1))
            values = values.clip(0, np.iinfo(dtype).max)
            left, bottom = self.places[faces].T[..., None]
            pixels[::-1][(bottom + rows).ravel(), (left + columns).ravel()] = stored_as(values, dtype)
        return pixels


def _aim_corners(grids: Array) -> None:
    """From the value at each corner of a face, the gutter's texel that gives it as the mean of four."""
    for own in (grids, grids[:, ::-1], grids[:, :, ::-1], grids[:, ::-1, ::-1]):
        own[:, 0, 0] = 4 * own[:, 0, 0] - own[:, 0, 1] - own[:, 1, 0] - own[:, 1, 1]


def pack(log_sizes: I32_2D, gutter: int = 1) -> Atlas:
    """On shelves, tallest first, in a square."""
    sizes = (1 << log_sizes.astype(np.int64)) + 2 * gutter
    order = np.lexsort((-sizes[:, 0], -sizes[:, 1]))
    widths, heights = sizes[order].T
    reached, places = np.concatenate([[0], np.cumsum(widths)]), np.empty_like(sizes)
    side = max(math.isqrt(int(widths @ heights)), int(sizes.max()))
    while True:
        side, first, row = -(-side // 4) * 4, 0, 0
        while first < len(order):
            stop = int(np.searchsorted(reached, reached[first] + side, "right")) - 1
            places[order[first:stop], 0], places[order[first:stop], 1] = reached[first:stop] - reached[first], row
            first, row = stop, row + int(heights[first])
        if row <= side:
            return Atlas(log_sizes, places + gutter, side)
        side += 1 + side // 64
