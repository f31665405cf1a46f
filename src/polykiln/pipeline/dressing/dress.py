"""The asset's materials: from a bake or from the source, with the user's overrides and their sidedness."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polykiln.compiler.bake.source import faces_per_material
from polykiln.core.material import ALPHA_MODES, AlphaMode, Image, Material, Texture
from polykiln.core.mesh import Mesh
from polykiln.formats.images import decode_image
from polykiln.pipeline.dressing.map_files import PACKED_IMAGE, BakedAtlas
from polykiln.pipeline.dressing.paint import without_textures
from polykiln.pipeline.options import Options
from polykiln.pipeline.source import Source

# Each atlas has a material for each of these, so that a glass part does not make the opaque ones blend.
_VARIANTS = tuple((mode, double_sided) for mode in ALPHA_MODES for double_sided in (False, True))


class Wardrobe:
    """Makes a bake's materials for the source's pieces, each of which is `double_sided` or not."""

    def __init__(self, source: Source, double_sided: Sequence[bool]) -> None:
        counts = faces_per_material(source.mesh, len(source.materials))
        self._used = [(material, count) for material, count in zip(source.materials, counts, strict=True) if count]
        self.used_materials = [material for material, _ in self._used]
        states = zip((piece.alpha_mode for piece in source.pieces), double_sided, strict=True)
        self._variant_of_pieces = np.array(list(map(_VARIANTS.index, states)), np.int32)

    def with_variant_ids(self, mesh: Mesh) -> Mesh:
        """From material ids that are atlases, to ones that index `variants`."""
        return replace(mesh, material_ids=mesh.material_ids * len(_VARIANTS) + self._variant_of_pieces[mesh.part_ids])

    def variants(self, finest: Mesh, atlases: Sequence[BakedAtlas], names: Sequence[str]) -> list[Material]:
        """Named by what sets them apart on `finest`, which has variant ids."""
        is_used = np.bincount(finest.material_ids, minlength=len(atlases) * len(_VARIANTS)) > 0
        materials = []
        for atlas, name, used in zip(atlases, names, is_used.reshape(len(atlases), len(ALPHA_MODES), 2), strict=True):
            textures = texture_slots(atlas, name)
            for mode, double_sided in _VARIANTS:
                label = f"{name}.{mode}" if used.any(axis=1).sum() > 1 else name
                if used[ALPHA_MODES.index(mode)].all() and not double_sided:
                    label += ".single-sided"
                average = replace(self._average(mode), name=label, alpha_mode=mode, double_sided=double_sided)
                materials.append(_baked_material(atlas, textures, average))
        return materials

    def _average(self, mode: AlphaMode) -> Material:
        """The factors for whatever is not baked."""
        alike = [(without_textures(material), count) for material, count in self._used if material.alpha_mode == mode]
        if len(alike) <= 1:
            return alike[0][0] if alike else Material()

        def mean(name: str) -> Any:
            values = np.array([getattr(material, name) for material, _ in alike], float)
            weights = [count for _, count in alike]
            return (values[0] if (values == values[0]).all() else np.average(values, 0, weights)).tolist()

        return Material(
            base_color=tuple(mean("base_color")),
            metallic=mean("metallic"),
            roughness=mean("roughness"),
            emissive=tuple(mean("emissive")),
            alpha_cutoff=mean("alpha_cutoff"),
            unlit=all(material.unlit for material, _ in alike),
        )


def _baked_material(atlas: BakedAtlas, textures: dict[str, Any], average: Material) -> Material:
    factors: dict[str, Any] = {key: value for key, value in atlas.constants.items() if key != "occlusion"}
    factors |= {key: 1.0 for key in ("roughness", "metallic") if key in atlas.maps}
    if "color" in atlas.maps:
        # A cut-out's baked alpha is the share of each texel that passed the source's own cutoff.
        factors |= {"base_color": Material.base_color, "alpha_cutoff": 0.5}
    if "emissive" in atlas.constants:
        factors["emissive"] = Material.emissive
    if "emissive" in atlas.maps:
        factors["emissive"] = (float(np.max(atlas.ranges.get("emissive", 1.0))),) * 3
    return replace(average, **textures, **factors)


def texture_slots(atlas: BakedAtlas, name: str) -> dict[str, Any]:
    """The fields of a `Material` that hold this bake's maps."""
    textures = {key: _texture(f"{name}.{key}", data) for key, data in atlas.images.items()}
    return {
        "base_color_texture": textures.get("color"),
        "normal_texture": textures.get("normal"),
        "emissive_texture": textures.get("emissive"),
        "occlusion_texture": textures[PACKED_IMAGE] if "occlusion" in atlas.maps else None,
        "metallic_roughness_texture": textures[PACKED_IMAGE] if {"roughness", "metallic"} & {*atlas.maps} else None,
    }


def _texture(name: str, png: bytes, uv_set: int = 0) -> Texture:
    # Clamped, or a chart at the border would be filtered with one on the opposite side.
    return Texture(Image(name, encoded=png), uv_set=uv_set, wrap=("clamp", "clamp"))


def with_added_occlusion(materials: Sequence[Material], atlas: BakedAtlas, name: str, uv_set: int) -> list[Material]:
    """The artist's own occlusion stays."""
    if "occlusion" not in atlas.maps:
        return list(materials)
    texture = _texture(f"{name}.occlusion", atlas.images[PACKED_IMAGE], uv_set)
    return [replace(material, occlusion_texture=material.occlusion_texture or texture) for material in materials]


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
