"""glTF's materials, with their images still encoded."""

from dataclasses import replace
from typing import Any, Literal

from polykiln.core.material import Image, Material, Texture
from polykiln.formats.checks import damaged
from polykiln.formats.gltf.displacement import read_layers
from polykiln.formats.gltf.document import (
    Document,
    check_nesting,
    embedded,
    extension,
    extras_of,
    name_of,
    number,
    numbers,
    whole,
)
from polykiln.formats.gltf.material_extensions import SCALE_SUFFIX, is_material_extension
from polykiln.formats.gltf.vocabulary import NEAREST, WRAPS, Json

MAX_UV_SETS = 16
IMAGE_EXTENSIONS = ("EXT_texture_webp", "MSFT_texture_dds")
_UNLIT, _STRENGTH, _GLOSSY = (
    f"KHR_materials_{name}" for name in ("unlit", "emissive_strength", "pbrSpecularGlossiness")
)
_ALPHA_MODES: dict[str, Literal["opaque", "mask", "blend"]] = {"OPAQUE": "opaque", "MASK": "mask", "BLEND": "blend"}


def read_materials(document: Document) -> tuple[Material, ...]:
    return tuple(map(_MaterialReader(document).material, document.items("materials")))


class _MaterialReader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._warnings = document.files.warnings
        self._images: dict[int, Image | None] = {}

    def material(self, described: Json) -> Material:
        surface, extensions = described.get("pbrMetallicRoughness") or {}, described.get("extensions") or {}
        normal, occlusion = described.get("normalTexture") or {}, described.get("occlusionTexture") or {}
        strength = number(extensions.get(_STRENGTH, {}), "emissiveStrength", 1)
        red, green, blue = (strength * each for each in numbers(described, "emissiveFactor", (0, 0, 0)))
        glow = self._texture(described.get("emissiveTexture"))
        check_nesting(extensions)
        material = Material(
            name=name_of(described),
            base_color=numbers(surface, "baseColorFactor", (1, 1, 1, 1)),
            base_color_texture=self._texture(surface.get("baseColorTexture")),
            metallic=number(surface, "metallicFactor", 1),
            roughness=number(surface, "roughnessFactor", 1),
            metallic_roughness_texture=self._texture(surface.get("metallicRoughnessTexture")),
            normal_texture=self._texture(normal),
            normal_scale=number(normal, "scale", 1),
            occlusion_texture=self._texture(occlusion),
            occlusion_strength=number(occlusion, "strength", 1),
            # Without its map, the factor would light up the whole surface.
            emissive=(0.0, 0.0, 0.0) if described.get("emissiveTexture") and not glow else (red, green, blue),
            emissive_texture=glow,
            alpha_mode=_ALPHA_MODES[described.get("alphaMode", "OPAQUE")],
            alpha_cutoff=number(described, "alphaCutoff", 0.5),
            double_sided=bool(described.get("doubleSided")),
            unlit=_UNLIT in extensions,
            displacements=read_layers(described, self._texture),
            extensions={
                name: self._with_textures(content)
                for name, content in extensions.items()
                if is_material_extension(name) and name not in (_UNLIT, _STRENGTH, _GLOSSY)
            },
            extras=extras_of(described),
        )
        return self._from_glossy(material, extensions[_GLOSSY]) if _GLOSSY in extensions and not surface else material

    def _from_glossy(self, material: Material, glossy: Json) -> Material:
        self._warnings.append("Specular-glossiness materials keep only their diffuse colour and overall gloss.")
        roughness = 1 - number(glossy, "glossinessFactor", 1)
        return replace(
            material,
            base_color=numbers(glossy, "diffuseFactor", (1, 1, 1, 1)),
            base_color_texture=self._texture(glossy.get("diffuseTexture")),
            metallic=0.0,
            roughness=Material.roughness if "specularGlossinessTexture" in glossy else roughness,
        )

    def _with_textures(self, content: Json) -> dict[str, Any]:
        read = {key: self._texture(value) if key.endswith("Texture") else value for key, value in content.items()}
        scaled = [key for key, value in read.items() if isinstance(value, Texture) and "scale" in content[key]]
        read |= {key + SCALE_SUFFIX: number(content[key], "scale", 1) for key in scaled}
        return {key: value for key, value in read.items() if value is not None}

    def _texture(self, reference: Json | None) -> Texture | None:
        if not reference:
            return None
        texture = self._document.item("textures", reference["index"])
        holders = (texture, *(extension(texture, name) or {} for name in IMAGE_EXTENSIONS))
        source = next((holder["source"] for holder in holders if "source" in holder), None)
        if source is None:
            self._warnings.append("Textures that come only as KTX2 or AVIF, or have no image, were left out.")
        if source is None or (image := self._image(whole(source))) is None:
            return None
        sampler = self._document.item("samplers", texture["sampler"]) if "sampler" in texture else {}
        transform = extension(reference, "KHR_texture_transform") or {}
        uv_set = whole(transform.get("texCoord", reference.get("texCoord", 0)))
        if uv_set >= MAX_UV_SETS:
            raise damaged(f"a texture uses UV set {uv_set:,}, and the limit is {MAX_UV_SETS} sets")
        return Texture(
            image,
            uv_set=uv_set,
            wrap=(WRAPS.get(sampler.get("wrapS", 0), "repeat"), WRAPS.get(sampler.get("wrapT", 0), "repeat")),
            nearest=sampler.get("magFilter") == NEAREST,
            offset=numbers(transform, "offset", (0, 0)),
            rotation=number(transform, "rotation", 0),
            scale=numbers(transform, "scale", (1, 1)),
        )

    def _image(self, index: int) -> Image | None:
        described = self._document.item("images", index)
        if index not in self._images:
            uri = described.get("uri")
            data = self._document.view(described["bufferView"]).tobytes() if uri is None else embedded(uri)
            if data is None:
                self._images[index] = self._document.files.image(self._document.file_name(described["uri"]))
            else:
                self._images[index] = Image(name_of(described) or f"image_{index}", encoded=data)
        return self._images[index]
