"""glTF materials as rows of one buffer."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import ALPHA_MODES, Displacement, Image, Material, Texture
from polykiln.gpu.programs import Part
from polykiln.gpu.structs import Struct
from polykiln.runtime.cast import Cast
from polykiln.runtime.coats import Coats
from polykiln.runtime.layouts import SHADERS
from polykiln.runtime.streaming.tiles import NO_TILE_SHADERS, TILE_SHADERS

MOST_PARALLAX_LAYERS = 4

_WRAPS = ("repeat", "clamp", "mirror")
_SLOTS = ("base_color", "metallic_roughness", "normal", "occlusion", "emissive")
_COLOR_SLOTS = ("base_color", "emissive")
_FACTORS = ("metallic", "roughness", "normal_scale", "occlusion_strength", "alpha_cutoff")

# `image` is -1 where there is none. The rows give the texture's UV from the mesh's.
SLOT = Struct(
    "Slot", u_row="vec3f", image="i32", v_row="vec3f", uv_set="u32", wrap="vec2u", is_nearest="u32", is_ptex="u32"
)
_HEIGHTS = Struct("Heights", texture=SLOT, scale="f32", bias="f32", channel="u32")
MATERIAL = Struct(
    "Material",
    base_color="vec4f",
    emissive="vec3f",
    **dict.fromkeys(_FACTORS, "f32"),
    alpha_mode="u32",
    is_unlit="u32",
    coats="vec2u",
    **{f"{slot}_texture": SLOT for slot in _SLOTS},
    heights=(_HEIGHTS, MOST_PARALLAX_LAYERS),
    height_range="vec2f",
    height_count="u32",
    impostor_grid="f32",
    mesh_from_impostor="mat3x4f",
)
_CONSTANTS = {f"ALPHA_{name.upper()}": at for at, name in enumerate(ALPHA_MODES)}
_CONSTANTS |= {f"WRAP_{name.upper()}": at for at, name in enumerate(_WRAPS)}


def material_shaders(resources: Mapping[str, Any]) -> tuple[Part, ...]:
    """For a world with these resources."""
    has_ptex = "ptex_words" in resources
    files = (
        SHADERS / f"{name}.wgsl"
        for name in ("textures", *(("ptex", "ptex_textures") if has_ptex else ("no_ptex_textures",)))
    )
    tiles = TILE_SHADERS if "tile_atlas" in resources else NO_TILE_SHADERS
    uses = {"HAS_PTEX": has_ptex, "EMPTY_BINDINGS": resources["empty_bindings"]}
    return SLOT, _HEIGHTS, MATERIAL, _CONSTANTS, uses, *files, *tiles


def images_of(cast: Cast, materials: Sequence[Material]) -> dict[Image, tuple[bool, bool]]:
    """As `Textures` takes them."""
    heights = (layer.texture for number in _with_parallax(cast) for layer in materials[number].displacements)
    return {texture.image: (False, False) for texture in heights} | {
        texture.image: (slot in _COLOR_SLOTS, texture.nearest)
        for material in materials
        for slot in reversed(_SLOTS)
        if (texture := getattr(material, f"{slot}_texture"))
    }


def _with_parallax(cast: Cast) -> list[int]:
    return sorted({role.part.piece.material for role in cast.roles if role.drawing == "parallax"})


def material_rows(cast: Cast, materials: Sequence[Material], image_numbers: Mapping[Image, int], coats: Coats) -> Array:
    rows = MATERIAL.zeros(len(materials))
    rows["coats"] = np.reshape(coats.spans(materials), (-1, 2))
    for row, material in zip(rows, materials, strict=True):
        for name in ("base_color", "emissive", *_FACTORS):
            row[name] = getattr(material, name)
        row["alpha_mode"], row["is_unlit"] = ALPHA_MODES.index(material.alpha_mode), material.unlit
        for slot in _SLOTS:
            row[f"{slot}_texture"] = slot_row(getattr(material, f"{slot}_texture"), image_numbers)[0]
    for number in _with_parallax(cast):
        _set_heights(rows[number], materials[number].displacements, image_numbers)
    for piece in {role.part.piece for role in cast.roles}:
        if piece.impostor:
            rows["impostor_grid"][piece.material] = piece.impostor.grid
            rows["mesh_from_impostor"][piece.material] = piece.impostor.mesh_from_impostor[:3]
    return rows


def _set_heights(row: Array, layers: Sequence[Displacement], image_numbers: Mapping[Image, int]) -> None:
    """Of a vector, only the part along the normal is drawn."""
    if len(layers) > MOST_PARALLAX_LAYERS:
        raise PolykilnError(f"parallax takes {MOST_PARALLAX_LAYERS} layers of displacement at most. Tessellate it.")
    if any(layer.texture.image.faces for layer in layers):
        raise PolykilnError("parallax cannot follow Ptex displacement from face to face. Tessellate it.")
    row["height_count"] = len(layers)
    for number, layer in enumerate(layers):
        row["heights"][number] = slot_row(layer.texture, image_numbers)[0], layer.scale, layer.bias, 2 * layer.is_vector
        row["height_range"] += sorted((layer.bias, layer.bias + layer.scale))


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
        is_ptex=texture.image.faces is not None,
    )
