"""The source's own textures, on one UV set and in tiles."""

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from polykiln.compiler.texture.tiling import Use, side_for, tiled
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.warning_kinds import warning
from polykiln.formats.images import decode_image
from polykiln.formats.stream.looks import slots_of, with_textures
from polykiln.pipeline.names import listed
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.maps import DEFAULT_TEXTURE_SIZE, MAX_TEXTURE_SIZE
from polykiln.pipeline.stream.attributes import with_needed_tangents

_NO_SET = -1


def with_own_textures(
    mesh: Mesh, materials: Sequence[Material], options: Options, warnings: list[str]
) -> tuple[Mesh, list[Material]]:
    """Each material keeps the UV set of its first texture, which is its colour if it has one."""
    largest = (options.texture_size or DEFAULT_TEXTURE_SIZE) if options.shrink_textures else MAX_TEXTURE_SIZE
    sets = [next((texture.uv_set for texture in slots_of(each).values()), _NO_SET) for each in materials]
    images: dict[tuple[Image, Use], Image] = {}
    lost: list[str] = []

    def in_tiles(material: Material, slot: str, texture: Texture) -> Texture:
        key = image, use = texture.image, _use_of(material, slot, texture)
        if key not in images:
            pixels = decode_image(image)
            side = min(side_for(max(pixels.shape[:2])), side_for(largest // 2 + 1))
            images[key] = Image(image.name, tiles=tiled(pixels, side, use))
        return replace(texture, image=images[key], uv_set=0)

    def kept(material: Material, uv_set: int) -> Material:
        others = {slot: each for slot, each in slots_of(material).items() if each.uv_set != uv_set}
        lost.extend(f"{each.image.name} as {slot.removesuffix('_texture')}" for slot, each in others.items())
        tiling = with_textures(material, lambda slot, each: None if slot in others else in_tiles(material, slot, each))
        return _without_factors(tiling, others)

    materials = list(map(kept, materials, sets))
    if lost:
        cause = "A stream has one UV set to a material, so these textures on another were dropped"
        warnings.append(warning("dropped", f"{cause}: {listed(lost)}."))
    return with_needed_tangents(replace(mesh, uv_sets=(_one_set(mesh, sets),)), materials), materials


def _without_factors(material: Material, lost_slots: Container[str]) -> Material:
    """The factors that scaled those textures would alone be wrong."""
    if "emissive_texture" in lost_slots:
        material = replace(material, emissive=Material.emissive)
    if "metallic_roughness_texture" in lost_slots:
        material = replace(material, metallic=Material.metallic, roughness=Material.roughness)
    return material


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
