"""Previews of an asset's UV layouts and maps."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import U8_3D, Array
from polykiln.core.material import Image, Texture
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map
from polykiln.formats.images import decode_image
from polykiln.formats.placing import mapping_of
from polykiln.inspection.page import figures
from polykiln.inspection.page.model import ROLES, Model, textures_of
from polykiln.inspection.page.pictures import BACKGROUND, encode_webp, shrunk
from polykiln.inspection.page.uv_layout import draw_uv_layout

_MOST_PREVIEWS = 48
# The side of a preview, by the most previews that may have it.
_SIDES = {5: 1024, 16: 512, _MOST_PREVIEWS: 256}


class Preview(NamedTuple):
    title: str
    owner: str  # a material, or a file
    note: str
    webp: bytes


@dataclass(frozen=True)
class Gallery:
    previews: list[Preview]
    left_out: int


@dataclass
class _TextureSet:
    """The faces of the finest level that wear one group of images."""

    name: str
    mesh: Mesh
    textures: dict[str, Texture]
    material_ids: list[int] = field(default_factory=list)


class _Wanted(NamedTuple):
    title: str
    owner: str
    draw: Callable[[int], tuple[U8_3D, str]]  # from a side, to the pixels and a note


def draw_gallery(levels: Sequence[Model], loose_maps: Sequence[Image]) -> Gallery:
    """`loose_maps` are files beside the asset."""
    wanted = [*_in_materials(levels)]
    wanted += [_Wanted(image.name, "Loose file", functools.partial(_map, image)) for image in loose_maps]
    shown = wanted[:_MOST_PREVIEWS]
    side = next(side for most, side in _SIDES.items() if len(shown) <= most)

    def preview(each: _Wanted) -> Preview:
        pixels, note = each.draw(side)
        return Preview(each.title, each.owner, note, encode_webp(pixels, 70))

    return Gallery(parallel_map(preview, shown), len(wanted) - len(shown))


def _in_materials(levels: Sequence[Model]) -> Iterator[_Wanted]:
    shown: set[Image] = set()
    for each in _texture_sets(levels):
        first = next(iter(each.textures.values()), None)
        if (uv_set := first.uv_set if first else 0) < len(each.mesh.uv_sets):
            faces = np.isin(each.mesh.material_ids, each.material_ids)
            yield _Wanted("UV layout", each.name, functools.partial(_layout, each.mesh, faces, uv_set, first))
        for image in dict.fromkeys(texture.image for texture in each.textures.values()):
            if image not in shown:
                shown.add(image)
                roles = [ROLES[field] for field, texture in each.textures.items() if texture.image is image]
                draw = functools.partial(_map, image, is_color=ROLES["base_color_texture"] in roles)
                yield _Wanted(", ".join(roles).capitalize(), each.name, draw)
    finest = levels[0].mesh
    sampled = {texture.uv_set for material in levels[0].materials for texture in textures_of(material).values()}
    for uv_set in sorted({*range(1, len(finest.uv_sets))} - sampled):
        yield _Wanted(f"UV set {uv_set + 1}", "", functools.partial(_layout, finest, slice(None), uv_set, None))


def _texture_sets(levels: Sequence[Model]) -> list[_TextureSet]:
    """The finest level's first, and of those the one with the most faces."""
    sets: dict[tuple[Image, ...], _TextureSet] = {}
    for level in levels:
        ids, counts = np.unique(level.mesh.material_ids, return_counts=True)
        for index in ids[np.argsort(-counts, kind="stable")].tolist():
            textures = textures_of(material := level.materials[index])
            key = tuple(texture.image for texture in textures.values())
            found = sets.setdefault(key, _TextureSet(material.name, level.mesh, textures))
            if found.mesh is level.mesh:
                found.material_ids.append(index)
    # Faces with no texture have UVs worth showing only where nothing has one.
    return [each for key, each in sets.items() if key or len(sets) == 1]


def _layout(mesh: Mesh, faces: Array | slice, uv_set: int, texture: Texture | None, side: int) -> tuple[U8_3D, str]:
    uvs = mesh.uv_sets[uv_set]
    corners = uvs.values[uvs.rows(mesh.faces)[faces].reshape(-1)]
    # The texture's transform also undoes a file's quantisation.
    pixels, (low, high) = draw_uv_layout(mapping_of(texture).apply(corners) if texture else corners, side)
    return pixels, figures.counted(len(corners) // 3, "triangle") + f", UVs from {low} to {high}" * (high - low > 1)


def _map(image: Image, side: int, *, is_color: bool = False) -> tuple[U8_3D, str]:
    """Only a colour's alpha is coverage. In other maps it is data."""
    pixels = decode_image(image)
    preview = shrunk(pixels, side)
    if is_color and pixels.shape[2] in (2, 4):
        cover = shrunk(pixels[:, :, -1:], side) / np.float32(255)
        preview = (BACKGROUND + 0.5 + (preview - np.float32(BACKGROUND)) * cover).astype(np.uint8)
    note = f"{pixels.shape[1]} \N{MULTIPLICATION SIGN} {pixels.shape[0]}"
    return preview, f"{note}, {figures.size(len(image.encoded))}" if image.encoded else note
