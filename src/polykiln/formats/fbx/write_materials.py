"""Materials into an FBX. It has only Phong, so roughness and metallic go where Blender puts them."""

import math
from collections.abc import Mapping

from polykiln.core.material import Material, Texture
from polykiln.formats.fbx.document import Document, animatable, enum, properties, real, text, user_properties
from polykiln.formats.fbx.records import record
from polykiln.formats.fbx.write_meshes import uv_set_name
from polykiln.formats.side_files import textures_by_map

_PROPERTIES = {
    "color": "DiffuseColor",
    "normal": "NormalMap",
    "roughness": "ShininessExponent",
    "metallic": "ReflectionFactor",
    "emissive": "EmissiveColor",
}


class MaterialWriter:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._videos: dict[str, int] = {}

    def write(self, material: Material, name: str, files: Mapping[str, str]) -> int:
        """`files` holds the file of each of its maps, with the factors of colour, roughness and metallic applied."""
        opacity = 1.0 if material.alpha_mode == "opaque" else material.base_color[3]
        shininess = (10 * (1 - material.roughness)) ** 2
        strength = max(1.0, *material.emissive)
        described = properties(
            animatable("DiffuseColor", "Color", (1, 1, 1) if "color" in files else material.base_color[:3]),
            animatable("DiffuseFactor", "Number", [1]),
            animatable("AmbientColor", "Color", [0, 0, 0]),
            animatable("EmissiveColor", "Color", [each / strength for each in material.emissive]),
            animatable("EmissiveFactor", "Number", [strength]),
            animatable("TransparentColor", "Color", [float(opacity < 1)] * 3),
            animatable("TransparencyFactor", "Number", [1 - opacity]),
            real("Opacity", opacity),
            animatable("SpecularColor", "Color", [1, 1, 1]),
            animatable("SpecularFactor", "Number", [0.25]),
            real("Shininess", shininess),
            animatable("ShininessExponent", "Number", [shininess]),
            animatable("ReflectionFactor", "Number", [material.metallic]),
            record("P", "NormalMap", "Vector3D", "Vector", "", 0.0, 0.0, 0.0),
            real("BumpFactor", material.normal_scale),
            *user_properties(material.extras),
        )
        head = record("Version", 102), record("ShadingModel", "phong"), record("MultiLayer", 0)
        number = self._document.add("Material", name, "", *head, described)
        for kind, texture in textures_by_map(material).items():
            if kind in files and kind in _PROPERTIES:
                linked = self._texture(texture, f"{name}_{kind}", files[kind])
                self._document.connect(linked, number, _PROPERTIES[kind])
                if kind == "color" and material.alpha_mode != "opaque":
                    self._document.connect(linked, number, "TransparentColor")
        return number

    def _texture(self, texture: Texture, name: str, file: str) -> int:
        document, relative = self._document, record("RelativeFilename", file)
        if file not in self._videos:
            path = properties(record("P", "Path", "KString", "XRefUrl", "", file))
            self._videos[file] = document.add(
                "Video", file, "Clip", record("Type", "Clip"), path, record("Filename", file), relative
            )
        placement = properties(
            text("UVSet", uv_set_name(texture.uv_set)),
            record("P", "UseMaterial", "bool", "", "", 1),
            *(enum(f"WrapMode{axis}", int(wrap == "clamp")) for axis, wrap in zip("UV", texture.wrap, strict=True)),
            animatable("Translation", "Vector", [*upward_offset(texture), 0]),
            animatable("Rotation", "Vector", [0, 0, math.degrees(texture.rotation)]),
            animatable("Scaling", "Vector", [*texture.scale, 1]),
        )
        head = record("Type", "TextureVideoClip"), record("Version", 202)
        number = document.add("Texture", name, "", *head, placement, record("FileName", file), relative)
        document.connect(self._videos[file], number)
        return number


def upward_offset(texture: Texture) -> tuple[float, float]:
    """For UVs whose v runs up the image."""
    (right, down), height = texture.offset, texture.scale[1]
    return right + math.sin(texture.rotation) * height, 1 - math.cos(texture.rotation) * height - down
