"""Models' octahedral impostors, as the layers of two texture arrays whose mips keep their coverage."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import PIL.Image

from polykiln.core.arrays import U8_3D, Array
from polykiln.core.clusters import ImpostorFrames
from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import parallel_map
from polykiln.geometry.color import srgb_to_linear
from polykiln.gpu.context import Gpu
from polykiln.runtime.clusters.layouts import BILLBOARD, MOST_LEVELS
from polykiln.runtime.clusters.packing import Shelved, material_word

# For all impostors together. Past it, their frames are made smaller.
_MOST_BYTES, _TEXEL_BYTES = 64_000_000, 8 * 4 / 3
# Foliage gives way to its impostor as soon as that would be magnified no more than this.
_MOST_MAGNIFIED = 1.3
# What is empty still counts a little, so that heights and colours carry on past the outline.
_EMPTY_WEIGHT = np.float32(1e-3)
_LINEAR = srgb_to_linear(np.arange(256) / 255).astype(np.float32)


class Billboards:
    def __init__(self, impostors: Sequence[ImpostorFrames]) -> None:
        self._layers = {impostor: number for number, impostor in enumerate(impostors)}
        allowed = math.isqrt(int(_MOST_BYTES / _TEXEL_BYTES / max(len(impostors), 1)))
        self._side = min(max((len(each.colors) for each in impostors), default=1), allowed)

    def __bool__(self) -> bool:
        return bool(self._layers)

    def row(self, shelved: Shelved, level: int) -> Array:
        """Of a model's last level."""
        if not (impostor := shelved.model.impostor):
            return BILLBOARD.one(level=MOST_LEVELS)
        side = self._side / impostor.grid
        return BILLBOARD.one(
            model_from_ball=impostor.model_from_ball[:3],
            reach=_reach_of(impostor),
            grid=impostor.grid,
            side=side,
            widest=_MOST_MAGNIFIED * min(side, len(impostor.colors) / impostor.grid) * bool(shelved.model.foliage),
            level=level,
            layer=self._layers[impostor],
            material_word=material_word(shelved, 0),
        )

    def upload(self, gpu: Gpu) -> dict[str, Any]:
        if len(self._layers) > gpu.device.limits["max-texture-array-layers"]:
            raise PolykilnError(f"it has {len(self._layers):,} models with impostors, too many to draw. Use fewer.")
        size = self._side, self._side, len(self._layers)
        arrays = [gpu.texture("impostors", size, "rgba8unorm", "COPY_DST", mips=True) for _ in range(2)]
        for layer, mips in enumerate(parallel_map(lambda each: mips_of(each, self._side), self._layers)):
            for mip, images in enumerate(mips):
                for array, pixels in zip(arrays, images, strict=True):
                    gpu.write_layer(array, pixels, layer, mip)
        shapes, paints = (each.create_view(dimension="2d-array") for each in arrays)
        sampler = gpu.device.create_sampler(mag_filter="linear", min_filter="linear", mipmap_filter="linear")
        return {"billboard_shapes": shapes, "billboard_paints": paints, "billboard_sampler": sampler}


def mips_of(impostor: ImpostorFrames, side: int) -> list[tuple[U8_3D, U8_3D]]:
    """As shaders/billboards.wgsl reads them. Each is a mean of what is covered, and of the coverage."""
    weights = impostor.colors[:, :, 3] / np.float32(255) + _EMPTY_WEIGHT
    values = [_LINEAR[impostor.colors[:, :, at]] for at in range(3)] + [impostor.normals[:, :, at] for at in range(4)]
    planes = [PIL.Image.fromarray(each) for each in (weights, *(value * weights for value in values))]
    mips = []
    for mip in range(side.bit_length()):
        planes = [each.resize((side >> mip,) * 2, PIL.Image.Resampling.BOX) for each in planes]
        total, *sums = map(np.asarray, planes)
        *color, x, y, z, height = (each / total for each in sums)
        shapes, paints = (height, 255 * (total - _EMPTY_WEIGHT), x, y), (*(255 * np.sqrt(each) for each in color), z)
        mips.append((_bytes_of(shapes), _bytes_of(paints)))
    return mips


def _bytes_of(planes: Sequence[Array]) -> U8_3D:
    return np.dstack([(each + 0.5).astype(np.uint8) for each in planes])


def _reach_of(impostor: ImpostorFrames) -> tuple[float, float]:
    """From the frame that looks down, and one that looks along the ground. An even grid has neither."""
    grid, side = impostor.grid, len(impostor.colors) // impostor.grid
    if grid % 2 == 0 or not side:
        return 1.0, 1.0
    middle = slice(grid // 2 * side, (grid // 2 + 1) * side)
    ends = (np.abs(np.arange(side) + 0.5 - side / 2) + 1) * 2 / side
    rows, columns = np.nonzero(impostor.colors[middle, middle, 3])
    radius = np.hypot(ends[rows], ends[columns]).max(initial=0.0)
    height = ends[impostor.colors[middle, :side, 3].any(axis=1)].max(initial=0.0)
    # A sheet that is seen from its edge leaves a frame empty.
    return min(float(radius), 1.0) or 1.0, min(float(height), 1.0) or 1.0
