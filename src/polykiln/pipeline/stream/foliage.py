"""Which of a model's materials are leaves or blades, and their textures as the instancer wants them."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Image, Material
from polykiln.core.mesh import Mesh
from polykiln.formats.images import decode_image
from polykiln.geometry.unique_rows import unique_rows

# A closed surface has half as many points as faces, and a strip has more points than faces.
_SHEETS_POINTS_PER_FACE = 0.9
# The width of the ramp in alpha that is left round the cutoff, which keeps an outline smooth up close.
_RAMP = 0.25
# Where what is cut away differs from the leaves by this share of white, it was never meant to be seen.
_FOREIGN_COLOR = 0.15


def foliage_of(mesh: Mesh, materials: tuple[Material, ...], *, is_plant: bool) -> frozenset[int]:
    """In any model, faces that lie back to back with normals that lean one way. In a plant, all cut-outs and sheets."""
    found, points = set(), unique_rows(mesh.positions + np.float32(0))[1]
    for number in np.unique(mesh.material_ids).tolist():
        own, material = mesh.take_faces(mesh.material_ids == number), materials[number]
        faces = points[own.faces]
        is_sheets = len(np.unique(faces)) > _SHEETS_POINTS_PER_FACE * len(faces) and material.double_sided is not False
        if (is_plant and (is_sheets or material.alpha_mode != "opaque")) or _shares_normals(own, faces):
            found.add(number)
    return frozenset(found)


def _shares_normals(mesh: Mesh, faces: Array) -> bool:
    if not mesh.normals or len(np.unique(faces)) < len(faces) * _SHEETS_POINTS_PER_FACE / 2:
        return False
    firsts, twins = unique_rows(np.sort(faces, axis=1))
    if len(firsts) > 0.55 * len(faces):
        return False
    normals = mesh.normals.values[mesh.normals.rows(mesh.faces)].sum(axis=1)
    backs = firsts[twins] != np.arange(len(faces))
    return bool(np.vecdot(normals[backs], normals[firsts[twins[backs]]]).mean() > 0)


def with_plain_coverage(material: Material) -> Material:
    """Its alpha is then about 1 where it is solid and 0 elsewhere, so that a mip's is the share that is solid."""
    texture = material.base_color_texture
    if material.alpha_mode == "opaque" or not texture or texture.image.faces or texture.image.tiles:
        return material
    pixels = decode_image(texture.image)
    if pixels.shape[2] % 2:
        return material
    white, cutoff = np.iinfo(pixels.dtype).max, material.alpha_cutoff if material.alpha_mode == "mask" else 0.5
    excess = np.arange(white + 1) / white * material.base_color[3] - cutoff
    ramp = max(min(_RAMP, 2 * cutoff, 2 * (1 - cutoff)), 1 / white)
    alphas = np.rint(white * np.clip(0.5 + excess / ramp, 0, 1)).astype(pixels.dtype)
    pixels = np.dstack([pixels[:, :, :-1], alphas[pixels[:, :, -1]]])
    _fill_backdrop(pixels, white)
    return replace(
        material,
        base_color=(*material.base_color[:3], 1.0),
        base_color_texture=replace(texture, image=Image(texture.image.name, pixels=pixels)),
        alpha_cutoff=0.5,
    )


def _fill_backdrop(pixels: Array, white: int) -> None:
    """Mips mix it into the leaves, so a black or white one would darken or bleach a far crown."""
    sample = pixels.reshape(-1, pixels.shape[2])[:: max(pixels[:, :, 0].size // 10_007, 1) | 1]
    leaves, backdrop = sample[sample[:, -1] > white // 2, :-1], sample[sample[:, -1] == 0, :-1]
    if (
        len(leaves)
        and len(backdrop)
        and np.abs(leaves.mean(axis=0) - backdrop.mean(axis=0)).max() > _FOREIGN_COLOR * white
    ):
        pixels[pixels[:, :, -1] == 0, :-1] = np.rint(leaves.mean(axis=0))
