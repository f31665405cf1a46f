"""Materials as the table's JSON. Whatever does not fit raises `ValueError`, `TypeError` or `LookupError`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, get_args

from polykiln.core.material import ALPHA_MODES, TEXTURE_SLOTS, Image, Material, Texture, Wrap

Json = dict[str, Any]
_MATERIAL_NUMBERS = ("metallic", "roughness", "normal_scale", "occlusion_strength", "alpha_cutoff")
_LARGEST = 1e30


def slots_of(material: Material) -> dict[str, Texture]:
    """Those that hold a texture."""
    return {slot: texture for slot in TEXTURE_SLOTS if (texture := getattr(material, slot))}


def with_textures(material: Material, change: Callable[[str, Texture], Texture | None]) -> Material:
    changed: Json = {slot: change(slot, texture) for slot, texture in slots_of(material).items()}
    return replace(material, **changed)


def images_of(materials: Sequence[Material]) -> list[Image]:
    return list(dict.fromkeys(texture.image for material in materials for texture in slots_of(material).values()))


def describe_material(material: Material, image_numbers: dict[Image, int]) -> Json:
    described: Json = {key: _tame(getattr(material, key)) for key in _MATERIAL_NUMBERS} | {
        "name": material.name,
        "base_color": list(map(_tame, material.base_color)),
        "emissive": list(map(_tame, material.emissive)),
        "alpha_mode": material.alpha_mode,
        "double_sided": None if material.double_sided is None else bool(material.double_sided),
        "unlit": bool(material.unlit),
    }
    for slot, texture in slots_of(material).items():
        described[slot] = {
            "image": image_numbers[texture.image],
            "wrap": list(texture.wrap),
            "nearest": bool(texture.nearest),
            "offset": list(map(_tame, texture.offset)),
            "rotation": _tame(texture.rotation),
            "scale": list(map(_tame, texture.scale)),
        }
    return described


def _tame(value: float) -> float:
    return 0.0 if math.isnan(value) else min(max(float(value), -_LARGEST), _LARGEST)


def parse_material(described: Json, images: Sequence[Image]) -> Material:
    fields: Json = {key: numbers([described[key]], 1)[0] for key in _MATERIAL_NUMBERS}
    fields |= {slot: _parse_texture(described[slot], images) for slot in TEXTURE_SLOTS if slot in described}
    return Material(
        name=of_type(described["name"], str),
        base_color=numbers(described["base_color"], 4),
        emissive=numbers(described["emissive"], 3),
        alpha_mode=ALPHA_MODES[ALPHA_MODES.index(described["alpha_mode"])],
        double_sided=of_type(described["double_sided"], bool, type(None)),
        unlit=of_type(described["unlit"], bool),
        **fields,
    )


def _parse_texture(described: Json, images: Sequence[Image]) -> Texture:
    across, down = described["wrap"]
    if not {across, down} <= set(get_args(Wrap)) or of_type(described["image"], int) < 0:
        raise ValueError
    return Texture(
        images[described["image"]],
        wrap=(across, down),
        nearest=of_type(described["nearest"], bool),
        offset=numbers(described["offset"], 2),
        rotation=numbers([described["rotation"]], 1)[0],
        scale=numbers(described["scale"], 2),
    )


def of_type(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise TypeError
    return value


def numbers(values: Any, count: int, largest: float = _LARGEST) -> Any:
    if len(values) != count or not all(abs(of_type(each, int, float)) <= largest for each in values):
        raise ValueError
    return tuple(map(float, values))
