"""glTF materials as rows of one buffer."""

import math
from collections.abc import Mapping, Sequence

from polykiln.core.arrays import Array
from polykiln.core.material import ALPHA_MODES, Image, Material, Texture
from polykiln.gpu.structs import Struct
from polykiln.runtime.layouts import SHADERS

_WRAPS = ("repeat", "clamp", "mirror")
_SLOTS = ("base_color", "metallic_roughness", "normal", "occlusion", "emissive")
_COLOR_SLOTS = ("base_color", "emissive")
_FACTORS = ("metallic", "roughness", "normal_scale", "occlusion_strength", "alpha_cutoff")

# `image` is -1 where there is none. The rows give the texture's UV from the mesh's.
SLOT = Struct("Slot", u_row="vec3f", image="i32", v_row="vec3f", uv_set="u32", wrap="vec2u", is_nearest="u32")
MATERIAL = Struct(
    "Material",
    base_color="vec4f",
    emissive="vec3f",
    **dict.fromkeys(_FACTORS, "f32"),
    alpha_mode="u32",
    is_unlit="u32",
    **{f"{slot}_texture": SLOT for slot in _SLOTS},
)
_CONSTANTS = {f"ALPHA_{name.upper()}": at for at, name in enumerate(ALPHA_MODES)}
_CONSTANTS |= {f"WRAP_{name.upper()}": at for at, name in enumerate(_WRAPS)}
MATERIAL_SHADERS = (SLOT, MATERIAL, _CONSTANTS, SHADERS / "textures.wgsl")


def images_of(materials: Sequence[Material]) -> dict[Image, tuple[bool, bool]]:
    """As `Textures` takes them."""
    return {
        texture.image: (slot in _COLOR_SLOTS, texture.nearest)
        for material in materials
        for slot in reversed(_SLOTS)
        if (texture := getattr(material, f"{slot}_texture"))
    }


def material_rows(materials: Sequence[Material], image_numbers: Mapping[Image, int]) -> Array:
    rows = MATERIAL.zeros(len(materials))
    for row, material in zip(rows, materials, strict=True):
        for name in ("base_color", "emissive", *_FACTORS):
            row[name] = getattr(material, name)
        row["alpha_mode"], row["is_unlit"] = ALPHA_MODES.index(material.alpha_mode), material.unlit
        for slot in _SLOTS:
            row[f"{slot}_texture"] = slot_row(getattr(material, f"{slot}_texture"), image_numbers)[0]
    return rows


def slot_row(texture: Texture | None, image_numbers: Mapping[Image, int]) -> Array:
    if texture is None:
        return SLOT.one(image=-1)
    cosine, sine, (across, down) = math.cos(texture.rotation), math.sin(texture.rotation), texture.scale
    return SLOT.one(
        u_row=(cosine * across, sine * down, texture.offset[0]),
        v_row=(-sine * across, cosine * down, texture.offset[1]),
        image=image_numbers[texture.image],
        uv_set=texture.uv_set,
        wrap=tuple(map(_WRAPS.index, texture.wrap)),
        is_nearest=texture.nearest,
    )
