"""A bake's maps as the PNG files that a material and an artist need."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from polykiln.compiler.bake import Baked
from polykiln.core.arrays import Array
from polykiln.core.parallel import parallel_map
from polykiln.formats.images import encode_png
from polykiln.pipeline.loose_maps.composing import in_eight_bits
from polykiln.pipeline.options.maps import MATERIAL_MAPS

# glTF reads these from the red, green and blue of one image.
PACKED_MAPS = ("occlusion", "roughness", "metallic")
PACKED_IMAGE = "-".join(PACKED_MAPS)


@dataclass(frozen=True)
class BakedAtlas:
    maps: tuple[str, ...]
    images: dict[str, bytes]  # PNG files, by map or as `PACKED_IMAGE`
    constants: dict[str, float]  # of maps that came out flat, and so need no texture
    ranges: dict[str, Any]  # in the working frame
    missed_share: float
    device: str
    warnings: tuple[str, ...]
    deep_images: dict[str, bytes] = field(default_factory=dict)  # by map, in 16 bits, where loose files want them


def encode_maps(baked: Baked, *, may_be_constant: Sequence[str]) -> BakedAtlas:
    pixels = dict(baked.maps)
    constants = {}
    for name in may_be_constant:
        if name in pixels and pixels[name].max() == (0 if name == "emissive" else pixels[name].min()):
            flat = pixels.pop(name)
            constants[name] = float(flat.flat[0]) / np.iinfo(flat.dtype).max
    if "color" in pixels and pixels["color"].shape[2] == 4 and pixels["color"][:, :, 3].min() == 255:
        pixels["color"] = np.ascontiguousarray(pixels["color"][:, :, :3])
    maps = tuple(pixels)
    if packed := {name: pixels.pop(name) for name in PACKED_MAPS if name in pixels}:
        pixels[PACKED_IMAGE] = _packed(packed)
    images = dict(zip(pixels, parallel_map(encode_png, pixels.values()), strict=True))
    return BakedAtlas(maps, images, constants, dict(baked.ranges), baked.missed_share, baked.device, baked.warnings)


def split_depths(baked: Baked) -> tuple[Baked, dict[str, bytes]]:
    """From a bake in 16 bits: one with the material's maps in 8, and those maps' PNG files in 16."""
    deep = {name: pixels for name, pixels in baked.maps.items() if name in MATERIAL_MAPS}
    narrow = {name: in_eight_bits(name, pixels) for name, pixels in deep.items()}
    images = dict(zip(deep, parallel_map(encode_png, deep.values()), strict=True))
    return replace(baked, maps=baked.maps | narrow), images


def _packed(channels: dict[str, Array]) -> Array:
    """A channel that is left out is white, so that its factor alone counts."""
    first = next(iter(channels.values()))
    if list(channels) == ["occlusion"]:
        return first  # grey is read as red, at a third of the size
    packed = np.full((*first.shape[:2], 3), 255, np.uint8)
    for name, channel in channels.items():
        packed[:, :, PACKED_MAPS.index(name)] = channel.reshape(first.shape[:2])
    return packed
