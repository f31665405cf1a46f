"""UsdPreviewSurface networks as plans."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from pxr import Usd, UsdShade

from polykiln.core.material import CageMap, Material, Wrap
from polykiln.formats.checks import quoted
from polykiln.formats.material_plans import (
    ALPHA,
    BRIGHTEST,
    UNPLACED,
    MapPlan,
    MaterialPlan,
    Slot,
    share,
    upward_placement,
)
from polykiln.formats.usd.layers import Layers
from polykiln.formats.usd.ptex_maps import plan_face_maps

_INPUTS: dict[Slot, str] = {
    "color": "diffuseColor",
    "opacity": "opacity",
    "roughness": "roughness",
    "metallic": "metallic",
    "occlusion": "occlusion",
    "emissive": "emissiveColor",
    "normal": "normal",
    "displacement": "displacement",
}
_CHANNELS = {"r": 0, "g": 1, "b": 2, "a": ALPHA}
_WRAPS: dict[str, Wrap] = {"clamp": "clamp", "black": "clamp", "mirror": "mirror"}
_TIME = Usd.TimeCode.EarliestTime()


def plan_material(material: Any, layers: Layers, packed: dict[str, bytes]) -> tuple[MaterialPlan, str | None]:
    """With the primvar that gives its colour, if one does. `packed` gains the textures that are in a package."""
    name, warnings = material.GetPrim().GetName(), layers.files.warnings
    surface = material.ComputeSurfaceSource()[0]
    face_maps = plan_face_maps(material, layers, packed)
    if not surface or surface.GetShaderId() != "UsdPreviewSurface":
        left = "keeps only its Ptex maps" if face_maps else "was left plain"
        warnings.append(f"The material {quoted(name)} has no UsdPreviewSurface, and {left}.")
        return MaterialPlan(Material(name=name), face_maps=face_maps), None if "color" in face_maps else "displayColor"
    maps, painted_by = dict[Slot, MapPlan](), None
    for slot, key in _INPUTS.items():
        if slot in face_maps:
            continue
        shader, output = _feeder(_displacer(material, surface) if slot == "displacement" else surface, key)
        if shader and shader.GetShaderId() == "UsdUVTexture":
            if plan := _map_plan(shader, slot, _CHANNELS.get(output), layers, packed):
                maps[slot] = plan
        elif shader and slot == "color" and shader.GetShaderId().startswith("UsdPrimvarReader"):
            painted_by = str(_value(shader, "varname", "displayColor"))
        elif shader:
            warnings.append(f"Shaders of the kind {quoted(shader.GetShaderId())} were left out.")
    for key in ("specularColor", "clearcoat", "clearcoatRoughness"):
        if _feeder(surface, key)[0]:
            warnings.append(f"Maps of the kind {quoted(key)} were left out.")

    # The specification's defaults, except that a missing texture leaves white.
    grey = 1.0 if painted_by or "color" in maps else 0.18
    red, green, blue = map(share, _numbers(surface, "diffuseColor", grey, 3))
    glow_red, glow_green, glow_blue = np.clip(_numbers(surface, "emissiveColor", 0, 3), 0, BRIGHTEST).tolist()
    opacity, cutoff = share(_numbers(surface, "opacity", 1)[0]), share(_numbers(surface, "opacityThreshold", 0)[0])
    plain = Material(
        name=name,
        base_color=(red, green, blue, opacity),
        metallic=share(_numbers(surface, "metallic", 0)[0]),
        roughness=share(_numbers(surface, "roughness", 0.5)[0]),
        emissive=(glow_red, glow_green, glow_blue),
        alpha_mode="mask" if cutoff else "blend" if opacity < 1 else "opaque",
        alpha_cutoff=cutoff or Material.alpha_cutoff,
    )
    return MaterialPlan(plain, maps, face_maps), painted_by


def _displacer(material: Any, surface: Any) -> Any:
    """A material may displace by another shader than its surface's."""
    own = material.ComputeDisplacementSource()[0]
    return own if own and own.GetShaderId() == "UsdPreviewSurface" else surface


def _producer(shader: Any, key: str) -> Any:
    """The attribute that an input takes its value from, through any node graphs."""
    given = shader.GetInput(key)
    return next(iter(given.GetValueProducingAttributes()), None) if given else None


def _feeder(shader: Any, key: str) -> tuple[Any, str]:
    """The shader that feeds an input, and which of its outputs."""
    producer = _producer(shader, key)
    if producer and UsdShade.Output.IsOutput(producer):
        return UsdShade.Shader(producer.GetPrim()), producer.GetBaseName()
    return None, ""


def _value(shader: Any, key: str, default: object) -> Any:
    producer = _producer(shader, key)
    return default if not producer or (value := producer.Get(_TIME)) is None else value


def _numbers(shader: Any, key: str, default: float, count: int = 1) -> list[float]:
    values = np.nan_to_num(np.array(_value(shader, key, default), np.float64), posinf=default, neginf=default)
    return list(map(float, np.resize(values, count)))


def _map_plan(shader: Any, slot: Slot, channel: int | None, layers: Layers, packed: dict[str, bytes]) -> MapPlan | None:
    if not (name := getattr(_value(shader, "file", None), "path", "")):
        return None
    holder = next(spec.layer for spec in _producer(shader, "file").GetPropertyStack(_TIME))
    name, beside = layers.texture(holder, name, packed)
    wraps = [_WRAPS.get(_value(shader, key, ""), "repeat") for key in ("wrapS", "wrapT")]
    placement, reader = replace(UNPLACED, wrap=(wraps[0], wraps[1])), _feeder(shader, "st")[0]
    if reader and reader.GetShaderId() == "UsdTransform2d":
        offset, scale = _numbers(reader, "translation", 0, 2), _numbers(reader, "scale", 1, 2)
        placement = upward_placement(placement, offset, math.radians(_numbers(reader, "rotation", 0)[0]), scale)
        reader = _feeder(reader, "in")[0]
    plan = MapPlan(name, beside, placement, str(_value(reader, "varname", "")) if reader else "")
    gains, biases = _numbers(shader, "scale", 2 if slot == "normal" else 1, 4), _numbers(shader, "bias", 0, 4)
    if slot == "normal":  # a scale of 2 only unpacks it, and some exporters leave that out
        halving = 0.5 if any(biases[:2]) or gains[0] == 2 else 1.0
        return replace(plan, gain=(gains[0] * halving, gains[1] * halving, 1.0))
    if slot == "displacement":
        return replace(
            plan,
            cage_map=CageMap(scale=gains[channel or 0], bias=biases[channel or 0], channel=channel, is_vector=False),
        )
    if slot in ("color", "emissive"):
        return replace(plan, gain=(max(gains[0], 0), max(gains[1], 0), max(gains[2], 0)))
    return replace(plan, channel=channel, gain=(gains[channel or 0],) * 3, bias=biases[channel or 0])
