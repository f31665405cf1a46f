"""Materials, textures and images into a GLB."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import fields

from polykiln.core.material import Image, Material, Texture
from polykiln.core.parallel import parallel_map
from polykiln.formats.gltf.builder import Builder, labelled, plain
from polykiln.formats.gltf.displacement import write_layers
from polykiln.formats.gltf.material_extensions import SCALE_SUFFIX
from polykiln.formats.gltf.vocabulary import LINEAR, LINEAR_MIPMAP_LINEAR, NEAREST, NEAREST_MIPMAP_LINEAR, WRAPS, Json
from polykiln.formats.image_headers import image_size
from polykiln.formats.images import portable_image

_WRAP_CODES = {wrap: code for code, wrap in WRAPS.items()}
_MIME_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".webp": "image/webp"}
_WEBP = "EXT_texture_webp"


def textures_of(material: Material) -> list[Texture]:
    def search(value: object) -> Iterator[Texture]:
        if isinstance(value, Texture):
            yield value
        elif isinstance(value, dict):
            for member in value.values():
                yield from search(member)

    return [texture for field in fields(material) for texture in search(getattr(material, field.name))]


def every_texture_of(material: Material) -> list[Texture]:
    """With those that displace, which `textures_of` leaves out since no codec or other format may touch them."""
    return [*textures_of(material), *(layer.texture for layer in material.displacements)]


def write_materials(builder: Builder, materials: Sequence[Material], *, webp: bool) -> dict[Image, tuple[int, int]]:
    """Add them in order, and return each image's bytes and texels. With `webp`, an image that is one stays one."""
    images = list(dict.fromkeys(texture.image for material in materials for texture in every_texture_of(material)))
    # glTF allows these no more than 8 bits.
    colors = {each.image for own in materials for each in (own.base_color_texture, own.emissive_texture) if each}
    encoded = parallel_map(lambda each: portable_image(each, webp=webp, may_be_deep=each not in colors), images)
    sizes = {}
    for image, (data, suffix) in zip(images, encoded, strict=True):
        stored = {"mimeType": _MIME_TYPES[suffix], "bufferView": builder.add_view(data)}
        builder.add("images", labelled(image.name) | stored)
        sizes[image] = len(data), math.prod(image_size(data))
    writer = _MaterialWriter(builder, images)
    for material in materials:
        builder.add("materials", writer.describe(material))
    return sizes


class _MaterialWriter:
    def __init__(self, builder: Builder, images: list[Image]) -> None:
        self._builder = builder
        self._image_indices = {image: index for index, image in enumerate(images)}
        self._shared: dict[str, int] = {}

    def describe(self, material: Material) -> Json:
        strength = max(1.0, *map(float, material.emissive))
        surface = _stated(
            baseColorFactor=([_share(each) for each in material.base_color], [1, 1, 1, 1]),
            baseColorTexture=(self._reference(material.base_color_texture), None),
            metallicFactor=(_share(material.metallic), 1),
            roughnessFactor=(_share(material.roughness), 1),
            metallicRoughnessTexture=(self._reference(material.metallic_roughness_texture), None),
        )
        normal_scale = _stated(scale=(float(material.normal_scale), 1))
        occlusion_strength = _stated(strength=(_share(material.occlusion_strength), 1))
        described = labelled(material.name, material.extras) | _stated(
            pbrMetallicRoughness=(surface, {}),
            normalTexture=(self._reference(material.normal_texture, normal_scale), None),
            occlusionTexture=(self._reference(material.occlusion_texture, occlusion_strength), None),
            emissiveFactor=([_share(each / strength) for each in material.emissive], [0, 0, 0]),
            emissiveTexture=(self._reference(material.emissive_texture), None),
            alphaMode=(material.alpha_mode.upper(), "OPAQUE"),
            alphaCutoff=(max(float(material.alpha_cutoff), 0.0) if material.alpha_mode == "mask" else 0.5, 0.5),
            doubleSided=(bool(material.double_sided), False),
        )
        write_layers(self._builder, described, material.displacements, self._reference)
        if material.unlit:  # glTF allows no other lighting extension beside it
            self._builder.extend(described, "KHR_materials_unlit", {})
            return described
        if strength > 1:
            self._builder.extend(described, "KHR_materials_emissive_strength", {"emissiveStrength": strength})
        for name, content in material.extensions.items():
            self._builder.extend(described, name, self._with_references(content))
        return described

    def _with_references(self, content: Json) -> Json:
        return {
            key: self._reference(value, _stated(scale=(content.get(key + SCALE_SUFFIX, 1), 1)))
            if isinstance(value, Texture)
            else plain(value)
            for key, value in content.items()
            if not key.endswith(SCALE_SUFFIX)
        }

    def _reference(self, texture: Texture | None, more: Json | None = None) -> Json | None:
        if texture is None:
            return None
        sampler = {
            "magFilter": NEAREST if texture.nearest else LINEAR,
            "minFilter": NEAREST_MIPMAP_LINEAR if texture.nearest else LINEAR_MIPMAP_LINEAR,
            "wrapS": _WRAP_CODES[texture.wrap[0]],
            "wrapT": _WRAP_CODES[texture.wrap[1]],
        }
        pairing: Json = {"sampler": self._add_once("samplers", sampler), "source": self._image_indices[texture.image]}
        if self._builder.json["images"][pairing["source"]]["mimeType"] == "image/webp":
            self._builder.extend(pairing, _WEBP, {"source": pairing.pop("source")})
            self._builder.require(_WEBP)
        reference = (
            {"index": self._add_once("textures", pairing)} | _stated(texCoord=(texture.uv_set, 0)) | (more or {})
        )
        if transform := _stated(
            offset=(plain(texture.offset), [0, 0]),
            rotation=(float(texture.rotation), 0),
            scale=(plain(texture.scale), [1, 1]),
        ):
            self._builder.extend(reference, "KHR_texture_transform", transform)
        return reference

    def _add_once(self, collection: str, item: Json) -> int:
        key = repr(item)
        if key not in self._shared:
            self._shared[key] = self._builder.add(collection, item)
        return self._shared[key]


def _stated(**values_and_defaults: tuple[object, object]) -> Json:
    return {name: value for name, (value, default) in values_and_defaults.items() if value != default}


def _share(value: float) -> float:
    return min(max(0.0, float(value)), 1.0)
