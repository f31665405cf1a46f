"""MTL definitions as metallic-roughness materials."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import I32_1D, Array
from polykiln.core.material import Image, Material, Texture, Wrap
from polykiln.formats.checks import quoted
from polykiln.formats.images import decode_image
from polykiln.formats.linked_files import LinkedFiles
from polykiln.formats.obj.libraries import Definition, MapStatement, finite_numbers

_NORMAL_KEYS, _BUMP_KEYS = ("norm", "map_kn", "map_norm"), ("map_bump", "bump")
_READ_MAPS = ("map_kd", "map_d", "map_ke", "map_pr", "map_pm", "map_ao", *_NORMAL_KEYS, *_BUMP_KEYS)
# An opacity map with fewer in-between texels than this share is a cut-out with soft edges.
_CUT_OUT_SHARE = 0.1
_WHITE = np.full((1, 1, 1), 255, np.uint8)


def build_materials(
    names: list[str], definitions: dict[str, Definition], files: LinkedFiles, *, has_uvs: bool
) -> tuple[tuple[Material, ...], I32_1D]:
    """The materials that faces name, and where each name is among them, or -1."""
    if names == [""] and len(definitions) == 1:  # some scanners write no "usemtl"
        names = list(definitions)
    builder, materials, numbers = _Builder(files, has_uvs), list[Material](), []
    for name in names:
        numbers.append(len(materials) if name or name in definitions else -1)
        if name in definitions:
            materials.append(builder.material(name, definitions[name]))
        elif name:
            materials.append(Material(name=name))
    if definitions and (unknown := [name for name in names if name and name not in definitions]):
        files.warnings.append(f"Materials that no material file defines were left plain: {quoted(', '.join(unknown))}.")
    return tuple(materials), np.array(numbers, np.int32)


class _Builder:
    def __init__(self, files: LinkedFiles, has_uvs: bool) -> None:
        self._files = files
        self._has_uvs = has_uvs
        # Many materials may share the same maps, which are then decoded and combined once.
        self._cut_outs: dict[tuple[Image | None, Image], tuple[Image, bool]] = {}
        self._surfaces: dict[tuple[Image | None, Image | None], Image] = {}
        self._normal_maps: dict[Image, bool] = {}

    def material(self, name: str, definition: Definition) -> Material:
        def number(key: str, default: float, most: float = 1.0) -> float:
            return min(max(definition.numbers.get(key, [default])[0], 0.0), most)

        def color(key: str, default: float, most: float) -> tuple[float, float, float]:
            values = definition.numbers.get(key, [default])
            red, green, blue = (min(max(each, 0.0), most) for each in (values * 3 if len(values) < 3 else values)[:3])
            return red, green, blue

        maps = self._textures(definition)
        # MeshLab writes "Tr 1" for opaque, and nobody exports a surface that is meant to be invisible.
        opacity = number("d", 1 - number("tr", 0)) or 1.0
        # Blender's relation, so that its materials come back as they were.
        roughness = 1 - math.sqrt(number("ns", 0, 1000) / 1000) if "ns" in definition.numbers else Material.roughness
        glow = color("ke", 0, float(np.finfo(np.float16).max))
        material = Material(
            name=name,
            # Beside a map, exporters leave Kd at any grey, or at black.
            base_color=(*((1.0, 1.0, 1.0) if "map_kd" in maps else color("kd", 1, 1)), opacity),
            base_color_texture=maps.get("map_kd"),
            metallic=1.0 if "map_pm" in maps else number("pm", 0),
            roughness=1.0 if "map_pr" in maps else number("pr", roughness),
            metallic_roughness_texture=self._surface(maps.get("map_pr"), maps.get("map_pm")),
            occlusion_texture=maps.get("map_ao"),
            emissive=(1.0, 1.0, 1.0) if "map_ke" in maps and not any(glow) else glow,
            emissive_texture=maps.get("map_ke"),
            alpha_mode="blend" if opacity < 1 else "opaque",
        )
        if "map_d" in maps:
            material = self._with_opacity(material, maps["map_d"])
        for key in (key for key in (*_NORMAL_KEYS, *_BUMP_KEYS) if key in maps):
            if key in _NORMAL_KEYS or self._is_normal_map(maps[key].image):
                scale = _option(definition.maps[key], "bm", 1.0)[0]
                return replace(material, normal_texture=maps[key], normal_scale=scale)
            self._files.warnings.append(f"The bump map {quoted(maps[key].image.name)} holds heights, and was left out.")
        return material

    def _textures(self, definition: Definition) -> dict[str, Texture]:
        textures = {}
        for key, statement in definition.maps.items():
            if not self._has_uvs:
                self._files.warnings.append("Textures were left out, since the model has no UVs.")
            elif key in _READ_MAPS:
                if image := self._files.image(statement.file_name, definition.library):
                    textures[key] = _mapped(image, statement)
            elif key != "map_ka" or "map_kd" not in definition.maps:  # exporters repeat the colour map there
                self._files.warnings.append(f"Maps of the kind {quoted(key)} were left out.")
        return textures

    def _surface(self, roughness: Texture | None, metallic: Texture | None) -> Texture | None:
        if (either := roughness or metallic) is None:
            return None
        key = (roughness.image if roughness else None, metallic.image if metallic else None)
        if key not in self._surfaces:
            # Where one colour image serves both, it is packed as in glTF already.
            planes = [decode_image(image)[:, :, : 3 if key[0] is key[1] else 1] if image else _WHITE for image in key]
            rough, metal = (each[:, :, [at if each.shape[2] == 3 else 0]] for at, each in enumerate(planes, 1))
            self._surfaces[key] = Image("metallic_roughness", pixels=_stacked([_WHITE, rough, metal]))
        return replace(either, image=self._surfaces[key])

    def _with_opacity(self, material: Material, opacity: Texture) -> Material:
        painted = material.base_color_texture
        key = (painted.image if painted else None, opacity.image)
        if key not in self._cut_outs:
            pixels = decode_image(opacity.image)
            has_alpha, white = pixels.shape[2] in (2, 4), np.iinfo(pixels.dtype).max
            if key[0] is key[1]:
                image, alpha = opacity.image, pixels[:, :, -1:] if has_alpha else np.full_like(pixels[:1, :1], white)
            else:
                alpha = pixels[:, :, -1:] if has_alpha and pixels[:, :, -1].min() < white else pixels[:, :, :1]
                color = decode_image(painted.image) if painted else _WHITE
                color = color[:, :, :3] if color.shape[2] > 2 else color[:, :, [0, 0, 0]]
                image = Image((painted or opacity).image.name, pixels=_stacked([color, alpha]))
            is_soft = (
                np.count_nonzero((alpha > white // 8) & (alpha < white - white // 8)) > _CUT_OUT_SHARE * alpha.size
            )
            self._cut_outs[key] = image, bool(is_soft)
        image, blends = self._cut_outs[key]
        return replace(
            material,
            base_color_texture=replace(painted or opacity, image=image),
            alpha_mode="blend" if blends or material.alpha_mode == "blend" else "mask",
        )

    def _is_normal_map(self, image: Image) -> bool:
        """Blender writes normal maps under the key that older tools use for grey heights."""
        if image not in self._normal_maps:
            pixels = decode_image(image)
            mean = pixels[::7, ::7].mean(axis=(0, 1)) / np.iinfo(pixels.dtype).max
            self._normal_maps[image] = len(mean) > 2 and bool(mean[2] > 1.25 * mean[:2].max())
        return self._normal_maps[image]


def _option(statement: MapStatement, name: str, default: float) -> list[float]:
    return [*finite_numbers(statement.options.get(name, "")), default, default]


def _mapped(image: Image, statement: MapStatement) -> Texture:
    (offset_u, offset_v, *_), (scale_u, scale_v, *_) = _option(statement, "o", 0.0), _option(statement, "s", 1.0)
    wrap: Wrap = "clamp" if statement.options.get("clamp") == "on" else "repeat"
    # MTL's v runs up the image, and ours down.
    return Texture(image, wrap=(wrap, wrap), offset=(offset_u, 1 - scale_v - offset_v), scale=(scale_u, scale_v))


def _stacked(planes: Sequence[Array]) -> Array:
    """All channels in one 8-bit image, as large as the largest."""
    height, width, _ = max(planes, key=lambda plane: plane.shape[0] * plane.shape[1]).shape
    resized = []
    for plane in planes:
        if plane.dtype == np.uint16:
            plane = (plane >> 8).astype(np.uint8)
        if plane.shape[:2] not in ((height, width), (1, 1)):
            rows, columns = np.arange(height) * plane.shape[0] // height, np.arange(width) * plane.shape[1] // width
            plane = plane[rows][:, columns]
        resized.append(np.broadcast_to(plane, (height, width, plane.shape[2])))
    return np.concatenate(resized, axis=2)
