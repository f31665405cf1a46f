"""Which layers show at a lattice's points, roads included, and the colour that they give from afar."""

import math
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import F32_2D, F64_1D, F64_2D, I32_2D, U8_1D, U8_2D, U8_3D, Array
from polykiln.core.kernels import kernel
from polykiln.core.terrain import Raster, Terrain
from polykiln.geometry.color import linear_to_srgb
from polykiln.pipeline.terrain.exports.lattice import Lattice, sampled
from polykiln.synth.terrain.rules import layer_weights, mean_color

_SRGB_STEPS = 16_383


class Cover:
    def __init__(self, terrain: Terrain, masks: Sequence[Raster]) -> None:
        self.layers, self._grid, self._masks = terrain.layers, terrain.grid, masks
        self._used_masks = {layer.rule.mask for layer in self.layers if layer.rule}
        # The x and z of both ends, the width and the layer.
        segments = [
            np.column_stack([road.points[:-1, ::2], road.points[1:, ::2], [[road.width, road.layer]] * count])
            for road in terrain.roads
            if (count := len(road.points) - 1) > 0
        ]
        self._segments = np.concatenate([np.zeros((0, 6)), *segments])
        self._srgb = np.round(255 * linear_to_srgb(np.linspace(0, 1, _SRGB_STEPS + 1))).astype(np.uint8)

    def weights(self, lattice: Lattice, heights: Array, slopes: Array) -> Array:
        """(rows, columns, layers), summing to 1."""
        x, z = lattice.columns * self._grid.cell_size[0], lattice.rows * self._grid.cell_size[1]
        slopes_deg = np.degrees(np.arctan(np.sqrt(slopes[..., 0] ** 2 + slopes[..., 1] ** 2)))
        masks = [
            np.clip(sampled(mask, lattice) / 255, 0, 1) if number in self._used_masks else np.zeros(())
            for number, mask in enumerate(self._masks)
        ]
        weights = layer_weights(self.layers, self._grid, x, z[:, None], heights, slopes_deg, masks)
        if len(self._segments):
            shares, layers = np.zeros(lattice.shape, np.float32), np.zeros(lattice.shape, np.int32)
            step_x, step_z = np.multiply(lattice.steps, self._grid.cell_size)
            _draw_roads(self._segments, x, z, step_x, step_z, shares, layers)
            paved = np.nonzero(shares)
            weights[paved] *= 1 - shares[paved][:, None]
            weights[(*paved, layers[paved])] += shares[paved]
        return weights

    def colors(self, lattice: Lattice, heights: Array, slopes: Array) -> U8_3D:
        """In sRGB."""
        means = np.array([mean_color(layer) for layer in self.layers], np.float32) * _SRGB_STEPS
        pixels = np.empty((*lattice.shape, 3), np.uint8)
        _mix(self.weights(lattice, heights, slopes).reshape(-1, len(means)), means, self._srgb, pixels.reshape(-1, 3))
        return pixels


@kernel
def _mix(weights: F32_2D, colors: F32_2D, srgb: U8_1D, pixels: U8_2D) -> None:
    for pixel in range(len(pixels)):
        red = green = blue = np.float32(0.5)
        for layer in range(len(colors)):
            weight = weights[pixel, layer]
            red, green = red + weight * colors[layer, 0], green + weight * colors[layer, 1]
            blue += weight * colors[layer, 2]
        for channel, level in enumerate((red, green, blue)):
            pixels[pixel, channel] = srgb[min(max(int(level), 0), _SRGB_STEPS)]


@kernel
def _draw_roads(
    segments: F64_2D, x: F64_1D, z: F64_1D, step_x: float, step_z: float, shares: F32_2D, layers: I32_2D
) -> None:
    """A road that is narrower than a texel is drawn faint, and never broken."""
    texel = max(step_x, step_z)
    for at in range(len(segments)):
        from_x, from_z, to_x, to_z = segments[at, 0], segments[at, 1], segments[at, 2], segments[at, 3]
        width, run_x, run_z = segments[at, 4], to_x - from_x, to_z - from_z
        reach = (width + texel) / 2
        top, bottom = (min(from_z, to_z) - reach - z[0]) / step_z, (max(from_z, to_z) + reach - z[0]) / step_z
        left, right = (min(from_x, to_x) - reach - x[0]) / step_x, (max(from_x, to_x) + reach - x[0]) / step_x
        for row in range(max(int(top), 0), min(int(bottom) + 1, len(z))):
            for column in range(max(int(left), 0), min(int(right) + 1, len(x))):
                off_x, off_z = x[column] - from_x, z[row] - from_z
                along = min(max((off_x * run_x + off_z * run_z) / max(run_x**2 + run_z**2, 1e-12), 0.0), 1.0)
                distance = math.hypot(off_x - along * run_x, off_z - along * run_z)
                share = min(reach - distance, width, texel) / texel
                if share > shares[row, column]:
                    shares[row, column], layers[row, column] = share, int(segments[at, 5])
