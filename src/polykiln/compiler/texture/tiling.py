"""An image as a square whose side is a power of two, with mips that are read a tile at a time."""

import functools
import itertools
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from polykiln.compiler.texture import mips
from polykiln.compiler.texture.bleeding import bleed_colors
from polykiln.compiler.texture.resampling import Picture, resampled
from polykiln.core.arrays import U8_3D, Array
from polykiln.core.material import TILE_BORDER, TILE_SIDE, TiledTexels


class Use(NamedTuple):
    """What an image's texels mean, which decides how they are averaged."""

    kind: Literal["color", "color-and-alpha", "normals", "object-normals", "plain"]
    cutoff: float | None = None  # of a cut-out's alpha
    is_nearest: bool = False


def side_for(texels: int) -> int:
    """The least that holds so many."""
    return max(1 << (texels - 1).bit_length(), TILE_SIDE)


def tiled(pixels: Array, side: int, use: Use) -> TiledTexels:
    """From 1 to 4 channels of any depth."""
    has_alpha = use.kind == "color-and-alpha" and pixels.shape[2] in (2, 4)
    channels = [*((0, 1, 2) if pixels.shape[2] > 2 else (0, 0, 0)), *[-1] * has_alpha]
    picture = Picture.of(pixels).mapped(lambda texels: texels[:, :, channels], len(channels))
    if has_alpha:
        bled = picture.stored(np.uint8)
        bleed_colors(bled, bled[:, :, 3] >= max(255 * (use.cutoff or 0), 1))
        picture = Picture.of(bled)
    if use.is_nearest:
        first = mips.picked(picture.stored(np.uint8), side, side)
    else:
        first = resampled(picture, side, side).stored(np.uint8)
    if use.kind.startswith("color"):
        lower = mips.color_mips(Picture.of(first), cutoff=use.cutoff)
    else:
        lower = (mips.plain_mips if use.kind == "plain" else mips.normal_mips)(Picture.of(first))
    count = (side // TILE_SIDE).bit_length() - 1
    levels = [first, *(level.stored(np.uint8) for level in itertools.islice(lower, count))]
    return TiledTexels(side, functools.partial(_tile, levels), use.kind == "object-normals")


def _tile(levels: Sequence[U8_3D], mip: int, column: int, row: int) -> U8_3D:
    level, offsets = levels[mip], np.arange(-TILE_BORDER, TILE_SIDE + TILE_BORDER)
    rows, columns = ((TILE_SIDE * at + offsets) % len(level) for at in (row, column))
    texels = np.full((len(offsets), len(offsets), 4), 255, np.uint8)
    texels[:, :, : level.shape[2]] = level[rows[:, None], columns]
    return texels
