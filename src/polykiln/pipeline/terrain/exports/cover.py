"""Which layers show where, and the colour that they give from afar.

The rules are costly, so they are weighed once, on one lattice over the map. Roads are drawn at the size of each file.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import PIL.Image

from polykiln.core.arrays import F32_2D, F32_3D, U8_1D, U8_2D, U8_3D, Array
from polykiln.core.kernels import kernel
from polykiln.core.parallel import parallel_map, ranges
from polykiln.core.progress import Progress
from polykiln.core.terrain import Grid, GroundLayer, Raster, Terrain
from polykiln.geometry.color import linear_to_srgb, srgb_to_linear
from polykiln.pipeline.terrain.exports.lattice import Lattice, heights_and_slopes, sampled
from polykiln.pipeline.terrain.exports.paving import paved, segments_of
from polykiln.synth.terrain.colors import mean_color
from polykiln.synth.terrain.rules import layer_weights, rule_share
from polykiln.synth.terrain.stands import hidden_share, stands_of

LEAST_TEXELS, _USUAL_TEXELS, _MOST_TEXELS = 512, 2048, 4096
# The outer half of a coarse file's first texel lies off the map, by up to this many of ours.
_MARGIN = 12
_BLOCK_SIDE, _STRIP_ROWS = 256, 512
_SRGB_STEPS = 16_383


def _lattice_over(grid: Grid) -> Lattice:
    """The map's own samples where they are few enough, and more than those of a small map."""
    rows, columns = grid.rows - 1, grid.columns - 1
    most = _USUAL_TEXELS if max(rows, columns) <= _MOST_TEXELS else _MOST_TEXELS
    times = -(-LEAST_TEXELS // max(rows, columns))
    height, width = (cells * times + 1 if cells <= most else most for cells in (rows, columns))
    return Lattice.across(0, rows, 0, columns, (height, width))


class Cover:
    def __init__(self, terrain: Terrain, heights: Raster, masks: Sequence[Raster], progress: Progress) -> None:
        self.layers, self.lattice, self._grid = terrain.layers, _lattice_over(terrain.grid), terrain.grid
        self._segments = segments_of(terrain.roads)
        if not self.layers:
            return
        self._means = np.array([mean_color(layer) for layer in self.layers], np.float32)
        # Of each layer and all before it, in 255ths. However these are filtered, their differences still sum to 255.
        self._totals, colors = _weighed(terrain, heights, masks, self.lattice, self._means, progress)
        self._colors = PIL.Image.fromarray(colors)

    def colors(self, lattice: Lattice) -> U8_3D:
        """In sRGB, with the crowns of the trees."""
        pixels = self._resized(self._colors, lattice)
        rows, columns, shares, layers = paved(self._segments, self._grid, lattice)
        ground = srgb_to_linear(pixels[rows, columns] / np.float32(255))
        mixed = ground + shares[:, None] * (self._means[layers] - ground)
        pixels[rows, columns] = np.round(255 * linear_to_srgb(mixed))
        return pixels

    def weights(self, lattice: Lattice) -> Iterator[tuple[GroundLayer, U8_2D]]:
        """Of the layers that show there, one at a time. They sum to 255."""
        rows, columns, shares, layers = paved(self._segments, self._grid, lattice)
        earlier = np.zeros(lattice.shape, np.uint8)
        for number, layer in enumerate(self.layers):
            if number and number not in layers and np.array_equal(*self._totals[number - 1 : number + 1]):
                continue
            total = self._resized(PIL.Image.fromarray(self._totals[number]), lattice)
            total[rows, columns] = np.round(total[rows, columns] * (1 - shares) + 255 * shares * (layers <= number))
            weights, earlier = np.subtract(total, earlier, out=earlier), total
            if weights.any():
                yield layer, weights

    def _resized(self, image: PIL.Image.Image, lattice: Lattice) -> Array:
        step_x, step_z = np.divide(lattice.steps, self.lattice.steps)
        x = lattice.columns / self.lattice.steps[0] + _MARGIN + 0.5
        z = lattice.rows / self.lattice.steps[1] + _MARGIN + 0.5
        pixels = np.empty((*lattice.shape, 3) if image.mode == "RGB" else lattice.shape, np.uint8)

        def resize(span: tuple[int, int]) -> None:
            start, stop = span
            box = x[0] - step_x / 2, z[start] - step_z / 2, x[-1] + step_x / 2, z[stop - 1] + step_z / 2
            pixels[start:stop] = np.asarray(image.resize((len(x), stop - start), PIL.Image.Resampling.BILINEAR, box))

        parallel_map(resize, ranges(len(z), _STRIP_ROWS))
        return pixels


def _weighed(
    terrain: Terrain, heights: Raster, masks: Sequence[Raster], lattice: Lattice, means: F32_2D, progress: Progress
) -> tuple[U8_3D, U8_3D]:
    """The running totals and the colours, with their margins."""
    grid, layers, inner = terrain.grid, terrain.layers, np.s_[_MARGIN:-_MARGIN]
    shape = lattice.shape[0] + 2 * _MARGIN, lattice.shape[1] + 2 * _MARGIN
    totals, colors = np.empty((len(layers), *shape), np.uint8), np.empty((*shape, 3), np.uint8)
    srgb = np.round(255 * linear_to_srgb(np.linspace(0, 1, _SRGB_STEPS + 1))).astype(np.uint8)
    # Half a texel, since a map is filtered again when it is drawn.
    footprint = float(np.multiply(lattice.steps, grid.cell_size).mean() / 2)
    stands = stands_of(terrain.plantings)
    canopies = np.array([stand.canopy for stand in stands], np.float32).reshape(-1, 3)
    used_masks = {rule.mask for rule in (*(each.rule for each in layers), *(each.rule for each in stands)) if rule}
    blocks, done = lattice.blocks(_BLOCK_SIDE), itertools.count(1)

    def weigh(part: tuple[tuple[slice, slice], Lattice]) -> None:
        (rows, columns), block = part
        ground, slopes = heights_and_slopes(heights, grid, block)
        slopes_deg = np.degrees(np.arctan(np.sqrt(slopes[..., 0] ** 2 + slopes[..., 1] ** 2)))
        shares = [
            np.clip(sampled(mask, block) / 255, 0, 1) if number in used_masks else np.zeros(())
            for number, mask in enumerate(masks)
        ]
        x, z = block.columns * grid.cell_size[0], block.rows * grid.cell_size[1]
        site = grid, x, z[:, None], ground, slopes_deg, shares, footprint
        weights = np.ascontiguousarray(np.moveaxis(layer_weights(layers, *site), -1, 0))
        hidden = np.empty((len(stands), *block.shape), np.float32)
        for number, stand in enumerate(stands):
            hidden[number] = hidden_share(stand, rule_share(stand.rule, *site))
        _store(weights, means, hidden, canopies, srgb, rows.start + _MARGIN, columns.start + _MARGIN, totals, colors)
        progress(next(done) / len(blocks))

    parallel_map(weigh, blocks)
    for plane in (*totals, colors):
        for lines in (plane, plane.swapaxes(0, 1)):
            lines[:_MARGIN], lines[-_MARGIN:] = lines[inner][0], lines[inner][-1]
    return totals, colors


@kernel
def _store(
    weights: F32_3D,
    means: F32_2D,
    hidden: F32_3D,
    canopies: F32_2D,
    srgb: U8_1D,
    top: int,
    left: int,
    totals: U8_3D,
    colors: U8_3D,
) -> None:
    for row in range(weights.shape[1]):
        for column in range(weights.shape[2]):
            total = red = green = blue = 0.0
            for layer in range(len(means)):
                weight = max(weights[layer, row, column], 0.0)
                total, red = total + weight, red + weight * means[layer, 0]
                green, blue = green + weight * means[layer, 1], blue + weight * means[layer, 2]
                totals[layer, top + row, left + column] = int(255 * total + 0.5)
            for stand in range(len(canopies)):
                share = hidden[stand, row, column]
                red += share * (canopies[stand, 0] - red)
                green += share * (canopies[stand, 1] - green)
                blue += share * (canopies[stand, 2] - blue)
            for channel, level in enumerate((red, green, blue)):
                colors[top + row, left + column, channel] = srgb[min(int(level * _SRGB_STEPS + 0.5), _SRGB_STEPS)]
