"""The asset's materials: from a bake or from the source, with the user's overrides and their sidedness."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Mesh
from polykiln.formats.images import decode_image
from polykiln.pipeline.atlases import PACKED_IMAGE, BakedAtlas
from polykiln.pipeline.options import Options
from polykiln.pipeline.paint import without_textures

_ALPHA_MODES = ("opaque", "mask", "blend")
_FACES_PER_COUNT = 1 << 20


@dataclass(frozen=True)
class Usage:
    """What the source's faces make of its materials."""

    faces_per_material: tuple[int, ...]
    alpha_mode_per_part: tuple[int, ...]  # the most transparent of `_ALPHA_MODES` that the part has


def usage_of(mesh: Mesh, materials: Sequence[Material], part_count: int) -> Usage:
    modes = np.array([_ALPHA_MODES.index(material.alpha_mode) for material in materials])
    if len(materials) == 1:
        return Usage((len(mesh.faces),), (int(modes[0]),) * part_count)
    counts, part_modes = np.zeros(len(materials), np.int64), np.zeros(part_count, np.int64)
    for start in range(0, len(mesh.faces), _FACES_PER_COUNT):
        ids = mesh.material_ids[start : start + _FACES_PER_COUNT]
        counts += np.bincount(ids, minlength=len(materials))
        if modes.any():
            np.maximum.at(part_modes, mesh.part_ids[start : start + _FACES_PER_COUNT], modes[ids])
    return Usage(tuple(counts.tolist()), tuple(part_modes.tolist()))


def used_materials(materials: Sequence[Material], usage: Usage) -> list[Material]:
    return [material for material, count in zip(materials, usage.faces_per_material, strict=True) if count]


def average_material(materials: Sequence[Material], usage: Usage) -> Material:
    """The factors for whatever is not baked, and the sidedness that suits all of the source."""
    used = [without_textures(material) for material in used_materials(materials, usage)]
    if len(used) == 1:
        return used[0]

    def mean(name: str) -> Any:
        values = np.array([getattr(material, name) for material in used], float)
        weights = [count for count in usage.faces_per_material if count]
        return (values[0] if (values == values[0]).all() else np.average(values, 0, weights)).tolist()

    sides = {material.double_sided for material in used}
    return Material(
        base_color=tuple(mean("base_color")),
        metallic=mean("metallic"),
        roughness=mean("roughness"),
        emissive=tuple(mean("emissive")),
        alpha_cutoff=next((each.alpha_cutoff for each in used if each.alpha_mode == "mask"), Material.alpha_cutoff),
        double_sided=True if True in sides else None if None in sides else False,
        unlit=all(material.unlit for material in used),
    )


def baked_material(atlas: BakedAtlas, average: Material, name: str) -> Material:
    textures = {key: _texture(f"{name}.{key}", data) for key, data in atlas.images.items()}
    factors: dict[str, Any] = {key: value for key, value in atlas.constants.items() if key != "occlusion"}
    factors |= {key: 1.0 for key in ("roughness", "metallic") if key in atlas.maps}
    if "color" in atlas.maps:
        factors["base_color"] = Material.base_color
    if "emissive" in atlas.maps:
        factors["emissive"] = (float(np.max(atlas.ranges.get("emissive", 1.0))),) * 3
    return replace(
        average,
        name=name,
        base_color_texture=textures.get("color"),
        normal_texture=textures.get("normal"),
        emissive_texture=textures.get("emissive"),
        occlusion_texture=textures[PACKED_IMAGE] if "occlusion" in atlas.maps else None,
        metallic_roughness_texture=textures[PACKED_IMAGE] if {"roughness", "metallic"} & {*atlas.maps} else None,
        **factors,
    )


def _texture(name: str, png: bytes, uv_set: int = 0) -> Texture:
    # Clamped, or a chart at the border would be filtered with one on the opposite side.
    return Texture(Image(name, encoded=png), uv_set=uv_set, wrap=("clamp", "clamp"))


def with_added_occlusion(materials: Sequence[Material], atlas: BakedAtlas, name: str, uv_set: int) -> list[Material]:
    """The artist's own occlusion stays."""
    if "occlusion" not in atlas.maps:
        return list(materials)
    texture = _texture(f"{name}.occlusion", atlas.images[PACKED_IMAGE], uv_set)
    return [replace(material, occlusion_texture=material.occlusion_texture or texture) for material in materials]


def in_alpha_modes(mesh: Mesh, materials: Sequence[Material], usage: Usage) -> tuple[Mesh, list[Material]]:
    """Each atlas's material in each mode, so that a glass part does not make the opaque ones blend."""
    modes = np.array(usage.alpha_mode_per_part, np.int32)[mesh.part_ids]
    variants = [
        replace(material, alpha_mode=mode, name=f"{material.name}.{mode}" if is_mixed else material.name)  # type: ignore[arg-type]
        for is_mixed in [len(set(usage.alpha_mode_per_part)) > 1]
        for material in materials
        for mode in _ALPHA_MODES
    ]
    return replace(mesh, material_ids=mesh.material_ids * len(_ALPHA_MODES) + modes), variants


def finish(materials: Sequence[Material], options: Options, shows_backs: Callable[[], bool]) -> list[Material]:
    overridden = {name: value for name in ("roughness", "metallic") if (value := getattr(options, name)) is not None}

    @functools.cache
    def whitened(image: Image) -> Image:
        pixels = decode_image(image)
        pixels = pixels[:, :, [0, 1, 2] if pixels.shape[2] >= 3 else [0, 0, 0]]
        pixels[:, :, 1 if "roughness" in overridden else 2] = np.iinfo(pixels.dtype).max
        return Image(image.name, pixels=np.ascontiguousarray(pixels))

    def finished(material: Material) -> Material:
        texture = material.metallic_roughness_texture
        if len(overridden) == 2:
            texture = None
        elif texture and any(overridden.values()):  # the factor multiplies its channel, which only 0 survives
            texture = replace(texture, image=whitened(texture.image))
        return replace(
            material,
            metallic_roughness_texture=texture,
            double_sided=shows_backs() if material.double_sided is None else material.double_sided,
            unlit=material.unlit or options.unlit,
            **overridden,
        )

    return list(map(finished, materials))


def what_is_not_baked(used: Sequence[Material], source_maps: Sequence[str], kept: Sequence[str]) -> Iterator[str]:
    if lost := [name for name in source_maps if name not in kept]:
        yield f"The source's {', '.join(lost)} detail was dropped, because the chosen maps leave it out."
    if extensions := sorted({name for material in used for name in material.extensions}):
        yield f"These material extensions were dropped: {', '.join(extensions)}."
