"""Baked maps as loose files, and at the depth that a GLB holds."""

from collections.abc import Mapping, Sequence

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.parallel import parallel_map, ranges
from polykiln.formats.images import encode_image
from polykiln.geometry.color import linear_to_srgb
from polykiln.pipeline.file_names import distinct_file_names
from polykiln.pipeline.rebake.options import MAP_FORMATS, BakeOptions
from polykiln.pipeline.rebake.texture_sets import TextureSets

_TANGENT_SPACE_MAPS = ("normal", "bent-normal")
_SRGB_MAPS = ("color", "emissive")
# As the baker rounds, so that a flat normal does not flicker between two values.
_ROUNDING = 0.505


def map_file_names(stem: str, sets: TextureSets, maps: Sequence[str], options: BakeOptions) -> list[dict[str, str]]:
    """Per atlas and map: `NAME.MATERIAL.MAP.TILE.png`, without a material or tile where there is only one."""
    suffix, safe = MAP_FORMATS[options.map_format].suffix, distinct_file_names(sets.names)
    names = []
    for atlas in sets.atlases:
        start = f"{stem}.{safe[atlas.texture_set]}" if len(safe) > 1 else stem
        end = f".{atlas.tile}{suffix}" if atlas.tile else suffix
        names.append({name: f"{start}.{name}{end}" for name in maps})
    return names


def encode_loose(maps: Mapping[str, Array], options: BakeOptions) -> dict[str, bytes]:
    def encode(name: str) -> bytes:
        pixels = maps[name]
        if options.green == "down" and name in _TANGENT_SPACE_MAPS:
            pixels = pixels.copy()
            pixels[..., 1] = _white(pixels) - pixels[..., 1]
        return encode_image(pixels, MAP_FORMATS[options.map_format].suffix)

    return dict(zip(maps, parallel_map(encode, maps), strict=True))


def in_eight_bits(name: str, pixels: Array) -> Array:
    if pixels.dtype == np.uint8:
        return pixels
    narrow = np.empty(pixels.shape, np.uint8)

    def convert(span: tuple[int, int]) -> None:
        values = pixels[slice(*span)] / np.float32(_white(pixels))
        if pixels.dtype == np.float32 and name in _SRGB_MAPS:
            values[..., :3] = linear_to_srgb(values[..., :3])
        narrow[slice(*span)] = values * 255 + _ROUNDING

    parallel_map(convert, ranges(len(pixels), 64))
    return narrow


def _white(pixels: Array) -> int:
    return 1 if pixels.dtype == np.float32 else int(np.iinfo(pixels.dtype).max)
