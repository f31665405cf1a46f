"""Lays a level out on atlases, and bakes each into the PNG files that a material and an artist need."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polykiln.compiler.bake import Baked
from polykiln.compiler.unwrap import unwrap
from polykiln.core.arrays import F32_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map
from polykiln.formats.images import encode_png
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.tangents import mikk_tangents
from polykiln.pipeline.mirror import first_half, with_mirror_image
from polykiln.pipeline.options import DEFAULT_TEXTURE_SIZE, MAX_TEXTURE_SIZE, MIN_TEXTURE_SIZE
from polykiln.pipeline.symmetry import Symmetry

# glTF reads these from the red, green and blue of one image.
PACKED_MAPS = ("occlusion", "roughness", "metallic")
PACKED_IMAGE = "-".join(PACKED_MAPS)
# Hardly any packing uses more, so the first size tried is not too large.
_BEST_USED_SHARE = 0.95
# At this size the default layout's gutters are two texels, which is the least that bilinear filtering needs.
_LEAST_SHARING_SIZE = 1024


@dataclass(frozen=True)
class Atlased:
    mesh: Mesh  # with UVs and tangents; `material_ids` are atlases
    size: int
    charts: int
    used_share: float
    texels_per_unit: float
    warnings: tuple[str, ...]

    def resized(self, size: int) -> "Atlased":
        return replace(self, size=size, texels_per_unit=self.texels_per_unit * size / self.size)


@dataclass(frozen=True)
class BakedAtlas:
    maps: tuple[str, ...]
    images: dict[str, bytes]  # PNG files, by map or as `PACKED_IMAGE`
    constants: dict[str, float]  # of packed maps that came out flat, and so need no texture
    ranges: dict[str, Any]  # in the working frame
    missed_share: float
    device: str
    warnings: tuple[str, ...]


def layout_size(size: int) -> int:
    """The size to unwrap for. One layout serves all large maps, so that changing their size redoes the bake alone."""
    return DEFAULT_TEXTURE_SIZE if size >= _LEAST_SHARING_SIZE else size


def lay_out(mesh: Mesh, *, size: int, atlases: int, detail: F32_1D | None, symmetry: Symmetry | None) -> Atlased:
    if symmetry:
        mesh = first_half(mesh)
        detail = None if detail is None else detail[: len(mesh.faces)]
    unwrapped = unwrap(mesh, texture_size=size, detail=detail, atlases=atlases)
    mesh = replace(unwrapped.mesh, tangents=mikk_tangents(unwrapped.mesh))
    mesh = with_mirror_image(symmetry, mesh) if symmetry else mesh
    return Atlased(mesh, size, unwrapped.charts, unwrapped.used_share, unwrapped.texels_per_unit, unwrapped.warnings)


def sizes_for_density(mesh: Mesh, texels_per_unit: float, *, atlases: int, is_mirrored: bool) -> Iterator[int]:
    """The powers of two that might reach the density, smallest first, and then the error for when none has."""
    area = float(face_areas(mesh.positions, mesh.faces).sum()) / (2 if is_mirrored else 1)
    texels = area * texels_per_unit**2 / _BEST_USED_SHARE
    size = 2 ** math.ceil(math.log2(max(math.sqrt(texels / atlases), MIN_TEXTURE_SIZE)))
    while size <= MAX_TEXTURE_SIZE:
        yield size
        size *= 2
    raise PolykilnError(
        f"that texel density needs maps of {size:,} texels a side, and the limit is {MAX_TEXTURE_SIZE:,}. "
        "Lower it, add atlases, or set the model's real height."
    )


def encode_maps(baked: Baked, *, may_be_constant: Sequence[str]) -> BakedAtlas:
    pixels = dict(baked.maps)
    constants = {}
    for name in may_be_constant:
        if name in pixels and pixels[name].min() == pixels[name].max():
            flat = pixels.pop(name)
            constants[name] = float(flat.flat[0]) / np.iinfo(flat.dtype).max
    maps = tuple(pixels)
    if packed := {name: pixels.pop(name) for name in PACKED_MAPS if name in pixels}:
        pixels[PACKED_IMAGE] = _packed(packed)
    images = dict(zip(pixels, parallel_map(encode_png, pixels.values()), strict=True))
    return BakedAtlas(maps, images, constants, dict(baked.ranges), baked.missed_share, baked.device, baked.warnings)


def _packed(channels: dict[str, Array]) -> Array:
    """A channel that is left out is white, so that its factor alone counts."""
    first = next(iter(channels.values()))
    if list(channels) == ["occlusion"]:
        return first  # grey is read as red, at a third of the size
    packed = np.full((*first.shape[:2], 3), 255, np.uint8)
    for name, channel in channels.items():
        packed[:, :, PACKED_MAPS.index(name)] = channel.reshape(first.shape[:2])
    return packed
