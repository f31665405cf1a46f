"""The source's own textures, on one UV set and in tiles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polykiln.compiler.texture.tiling import Use, side_for, tiled
from polykiln.core.material import TEXTURE_SLOTS, Image, Material, Texture
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.warning_kinds import warning
from polykiln.formats.images import decode_image
from polykiln.pipeline.names import listed
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.maps import DEFAULT_TEXTURE_SIZE, MAX_TEXTURE_SIZE

_NO_SET = -1


def with_own_textures(
    mesh: Mesh, materials: Sequence[Material], options: Options, warnings: list[str]
) -> tuple[Mesh, list[Material]]:
    """Each material keeps the UV set of its first texture, which is its colour if it has one."""
    largest = (options.texture_size or DEFAULT_TEXTURE_SIZE) if options.shrink_textures else MAX_TEXTURE_SIZE
    sets = [next((texture.uv_set for texture in _textures(each).values()), _NO_SET) for each in materials]
    images: dict[tuple[Image, Use], Image] = {}
    lost: dict[str, None] = {}

    def in_tiles(material: Material, slot: str, texture: Texture) -> Texture:
        key = image, use = texture.image, _use_of(material, slot, texture)
        if key not in images:
            pixels = decode_image(image)
            side = min(side_for(max(pixels.shape[:2])), side_for(largest // 2 + 1))
            images[key] = Image(image.name, tiles=tiled(pixels, side, use))
        return replace(texture, image=images[key], uv_set=0)

    def kept(material: Material, uv_set: int) -> Material:
        for slot, texture in _textures(material).items():
            if texture.uv_set == uv_set:
                material = replace(material, **{slot: in_tiles(material, slot, texture)})  # type: ignore[arg-type]
            else:
                lost[texture.image.name] = None
                material = _without(material, slot)
        return material

    materials = list(map(kept, materials, sets))
    if lost:
        cause = "A stream has one UV set to a material, so these textures on another were dropped"
        warnings.append(warning("dropped", f"{cause}: {listed(list(lost))}."))
    tangents = mesh.tangents if any(material.normal_texture for material in materials) else None
    return replace(mesh, uv_sets=(_one_set(mesh, sets),), tangents=tangents), materials


def _textures(material: Material) -> dict[str, Texture]:
    return {slot: texture for slot in TEXTURE_SLOTS if (texture := getattr(material, slot))}


def _without(material: Material, slot: str) -> Material:
    """The factors that scaled such a texture would alone be wrong."""
    if slot == "emissive_texture":
        material = replace(material, emissive=Material.emissive)
    if slot == "metallic_roughness_texture":
        material = replace(material, metallic=Material.metallic, roughness=Material.roughness)
    return replace(material, **{slot: None})  # type: ignore[arg-type]


def _use_of(material: Material, slot: str, texture: Texture) -> Use:
    if slot == "base_color_texture" and material.alpha_mode != "opaque":
        cutoff = material.alpha_cutoff / max(material.base_color[3], 1e-6)
        # At either end of the range, there is no room on one side of it.
        has_cutoff = material.alpha_mode == "mask" and 0 < cutoff < 1
        return Use("color-and-alpha", cutoff if has_cutoff else None, texture.nearest)
    if slot in ("base_color_texture", "emissive_texture"):
        return Use("color", is_nearest=texture.nearest)
    return Use("normals" if slot == "normal_texture" else "plain", is_nearest=texture.nearest)


def _one_set(mesh: Mesh, sets: Sequence[int]) -> Attribute:
    """Faces with no texture share one UV, so that their seams cost nothing."""
    of_faces, used = np.array(sets, np.int8)[mesh.material_ids], sorted({*sets} - {_NO_SET})
    if (of_faces == used[0]).all():
        return mesh.uv_sets[used[0]]
    values, rows = [np.zeros((1, 2), np.float32)], np.zeros_like(mesh.faces)
    for number in used:
        uvs, chosen = mesh.uv_sets[number], of_faces == number
        rows[chosen] = uvs.rows(mesh.faces)[chosen] + sum(map(len, values))
        values.append(uvs.values)
    return Attribute(np.vstack(values), rows)
