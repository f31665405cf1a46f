"""One plan as a material: its maps are found, and their channels packed as glTF packs them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Image, Material, Texture
from polykiln.formats.checks import quoted
from polykiln.formats.images import decode_image
from polykiln.formats.linked_files import LinkedFiles
from polykiln.formats.material_plans import ALPHA, MaterialPlan, Slot, share
from polykiln.formats.ptex_names import NAMED_MAPS

# An opacity map with fewer in-between texels than this share is a cut-out with soft edges.
_CUT_OUT_SHARE = 0.1
_WHITE = np.full((1, 1, 1), 255, np.uint8)
CAGE_MAPS_LEFT_OUT = "Displacement maps were left out. To apply them, add --subdivide."
_Plane = tuple[Image, int | None, float, float]  # an image, its channel, a gain and a bias


class Packer:
    def __init__(self, files: LinkedFiles) -> None:
        self._files = files
        # Many materials may share the same maps, which are then decoded and combined once.
        self._cut_outs: dict[tuple[Image | None, _Plane], tuple[Image, bool]] = {}
        self._packed: dict[tuple[_Plane | None, ...], Image] = {}
        self._normal_maps: dict[Image, bool] = {}

    def material(self, plan: MaterialPlan) -> Material:
        material, maps, planes = plan.plain, dict[Slot, Texture](), dict[Slot, _Plane]()
        found = ((slot, self._files.image(each.file_name, each.beside), each) for slot, each in plan.face_maps.items())
        if named := {slot: (image, each.stated) for slot, image, each in found if image}:
            material = replace(material, extensions={NAMED_MAPS: named})
        for slot, each in plan.maps.items():
            if image := self._files.image(each.file_name, each.beside, is_color=slot in ("color", "emissive")):
                maps[slot] = replace(each.placement, image=image)
                planes[slot] = (image, each.channel, each.gain[0], each.bias)
        if "displacement" in maps:
            material = replace(
                material, cage_map=replace(plan.maps["displacement"].cage_map, texture=maps["displacement"])
            )
            self._files.warnings.append(CAGE_MAPS_LEFT_OUT)
        if "color" in maps:
            red, green, blue = map(share, plan.maps["color"].gain)
            color = (red, green, blue, material.base_color[3])
            material = replace(material, base_color=color, base_color_texture=maps["color"])
        if "emissive" in maps:
            material = replace(material, emissive=plan.maps["emissive"].gain, emissive_texture=maps["emissive"])
        if either := maps.get("roughness") or maps.get("metallic"):
            material = replace(
                material,
                roughness=1.0 if "roughness" in maps else material.roughness,
                metallic=1.0 if "metallic" in maps else material.metallic,
                metallic_roughness_texture=replace(
                    either, image=self._surface(planes.get("roughness"), planes.get("metallic"))
                ),
            )
        if "occlusion" in maps:
            image, *reading = planes["occlusion"]
            if reading not in ([None, 1, 0], [0, 1, 0]):
                image = self._pack(image.name, planes["occlusion"])
            material = replace(material, occlusion_texture=replace(maps["occlusion"], image=image))
        if "opacity" in maps:
            material = self._with_opacity(material, maps["opacity"], planes["opacity"])
        if "normal" in maps or ("bump" in maps and self._is_normal_map(maps["bump"].image)):
            slot = "normal" if "normal" in maps else "bump"
            texture, (across, up, _) = maps[slot], plan.maps[slot].gain
            if across * up < 0:  # green points down
                red_, blue_ = ((texture.image, channel, 1.0, 0.0) for channel in (0, 2))
                flipped = self._pack(texture.image.name, red_, (texture.image, 1, -1.0, 1.0), blue_)
                texture = replace(texture, image=flipped)
            return replace(material, normal_texture=texture, normal_scale=across)
        if "bump" in maps:
            self._files.warnings.append(
                f"The bump map {quoted(maps['bump'].image.name)} holds heights, and was left out."
            )
        return material

    def _surface(self, roughness: _Plane | None, metallic: _Plane | None) -> Image:
        if roughness and metallic and roughness[0] is metallic[0] and roughness[1] is metallic[1] is None:
            # Where one colour image serves both, it is packed as in glTF already.
            roughness, metallic = (roughness[0], 1, *roughness[2:]), (metallic[0], 2, *metallic[2:])
        return self._pack("metallic_roughness", None, roughness, metallic)

    def _pack(self, name: str, *planes: _Plane | None) -> Image:
        if planes not in self._packed:
            pixels = {image: decode_image(image) for image in {plane[0] for plane in planes if plane}}
            stacked = _stacked([_channel(pixels[plane[0]], *plane[1:]) if plane else _WHITE for plane in planes])
            self._packed[planes] = Image(name, pixels=stacked)
        return self._packed[planes]

    def _with_opacity(self, material: Material, opacity: Texture, plane: _Plane) -> Material:
        painted = material.base_color_texture
        key = (painted.image if painted else None, plane)
        if key not in self._cut_outs:
            pixels, (image, channel, gain, bias) = decode_image(opacity.image), plane
            if channel is None:
                uses_alpha = key[0] is image or _channel(pixels, ALPHA).min() < np.iinfo(pixels.dtype).max
                channel = ALPHA if uses_alpha else 0
            alpha = _channel(pixels, channel, gain, bias)
            if key[0] is not image or (channel, gain, bias) != (ALPHA, 1, 0):
                color = decode_image(painted.image) if painted else _WHITE
                color = color[:, :, :3] if color.shape[2] > 2 else color[:, :, [0, 0, 0]]
                image = Image((painted or opacity).image.name, pixels=_stacked([color, alpha]))
            white = np.iinfo(alpha.dtype).max
            between = np.count_nonzero((alpha > white // 8) & (alpha < white - white // 8))
            self._cut_outs[key] = image, bool(between > _CUT_OUT_SHARE * alpha.size)
        image, is_soft = self._cut_outs[key]
        mode = material.alpha_mode
        return replace(
            material,
            base_color_texture=replace(painted or opacity, image=image),
            alpha_mode=mode if mode != "opaque" else "blend" if is_soft else "mask",
        )

    def _is_normal_map(self, image: Image) -> bool:
        """Blender writes normal maps under the key that older tools use for grey heights."""
        if image not in self._normal_maps:
            pixels = decode_image(image)
            mean = pixels[::7, ::7].mean(axis=(0, 1)) / np.iinfo(pixels.dtype).max
            self._normal_maps[image] = len(mean) > 2 and bool(mean[2] > 1.25 * mean[:2].max())
        return self._normal_maps[image]


def _channel(pixels: Array, channel: int | None, gain: float = 1.0, bias: float = 0.0) -> Array:
    """(height, width, 1). Grey stands for red, green and blue, and an image with no alpha is opaque."""
    count, white = pixels.shape[2], np.iinfo(pixels.dtype).max
    if channel == ALPHA:
        plane = pixels[:, :, -1:] if count in (2, 4) else np.full((1, 1, 1), white, pixels.dtype)
    else:
        plane = pixels[:, :, channel if channel and count > 2 else 0, None]
    if (gain, bias) == (1, 0):
        return plane
    table: Array = np.nan_to_num(np.arange(white + 1) * gain + bias * white).clip(0, white).round()
    return table.astype(pixels.dtype).take(plane)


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
