"""MTL definitions as plans of metallic-roughness materials."""

import math
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import I32_1D
from polykiln.core.material import CageMap, Material, Wrap
from polykiln.formats.checks import quoted
from polykiln.formats.material_plans import (
    ALPHA,
    BRIGHTEST,
    UNPLACED,
    MapPlan,
    MaterialPlan,
    Slot,
    upward_placement,
    with_face_maps,
)
from polykiln.formats.obj.libraries import Definition, MapStatement, finite_numbers
from polykiln.formats.ptex_names import is_ptex_name

_SLOTS: dict[str, Slot] = {
    "map_kd": "color",
    "map_d": "opacity",
    "map_ke": "emissive",
    "map_pr": "roughness",
    "map_pm": "metallic",
    "map_ao": "occlusion",
    "norm": "normal",
    "map_kn": "normal",
    "map_norm": "normal",
    "map_bump": "bump",
    "bump": "bump",
    "disp": "displacement",
    "map_disp": "displacement",
}


def plan_materials(
    names: list[str], definitions: dict[str, Definition], warnings: list[str], *, has_uvs: bool
) -> tuple[list[MaterialPlan], I32_1D]:
    """The materials that faces name, and where each name is among them, or -1."""
    if names == [""] and len(definitions) == 1:  # some scanners write no "usemtl"
        names = list(definitions)
    plans, numbers = list[MaterialPlan](), []
    for name in names:
        numbers.append(len(plans) if name or name in definitions else -1)
        if name in definitions:
            plain = _plain(name, definitions[name])
            plans.append(with_face_maps(MaterialPlan(plain, _maps(definitions[name], plain, warnings, has_uvs))))
        elif name:
            plans.append(MaterialPlan(Material(name=name)))
    if definitions and (unknown := [name for name in names if name and name not in definitions]):
        warnings.append(f"Materials that no material file defines were left plain: {quoted(', '.join(unknown))}.")
    return plans, np.array(numbers, np.int32)


def _plain(name: str, definition: Definition) -> Material:
    def number(key: str, default: float, most: float = 1.0) -> float:
        return min(max(definition.numbers.get(key, [default])[0], 0.0), most)

    def color(key: str, default: float, most: float) -> tuple[float, float, float]:
        values = definition.numbers.get(key, [default])
        red, green, blue = (min(max(each, 0.0), most) for each in (values * 3 if len(values) < 3 else values)[:3])
        return red, green, blue

    # MeshLab writes "Tr 1" for opaque, and nobody exports a surface that is meant to be invisible.
    opacity = number("d", 1 - number("tr", 0)) or 1.0
    # Blender's relation, so that its materials come back as they were.
    roughness = 1 - math.sqrt(number("ns", 0, 1000) / 1000) if "ns" in definition.numbers else Material.roughness
    return Material(
        name=name,
        base_color=(*color("kd", 1, 1), opacity),
        metallic=number("pm", 0),
        roughness=number("pr", roughness),
        emissive=color("ke", 0, BRIGHTEST),
        alpha_mode="blend" if opacity < 1 else "opaque",
    )


def _maps(definition: Definition, plain: Material, warnings: list[str], has_uvs: bool) -> dict[Slot, MapPlan]:
    """Kd tints no map, since beside one exporters leave it at any grey, or at black."""
    maps: dict[Slot, MapPlan] = {}
    for key, statement in definition.maps.items():
        if not has_uvs and not is_ptex_name(statement.file_name):
            warnings.append("Textures were left out, since the model has no UVs.")
        elif slot := _SLOTS.get(key):
            wrap: Wrap = "clamp" if statement.options.get("clamp") == "on" else "repeat"
            offset, scale = _option(statement, "o", 0.0), _option(statement, "s", 1.0)
            placement = upward_placement(replace(UNPLACED, wrap=(wrap, wrap)), offset, 0.0, scale)
            strength = _option(statement, "bm", 1.0)[0] if slot in ("normal", "bump") else 1.0
            gain = plain.emissive if slot == "emissive" and any(plain.emissive) else (strength, strength, strength)
            plan = MapPlan(statement.file_name, definition.library, placement, gain=gain)
            maps.setdefault(slot, replace(plan, cage_map=_cage_map(statement)) if slot == "displacement" else plan)
        elif key != "map_ka" or "map_kd" not in definition.maps:  # exporters repeat the colour map there
            warnings.append(f"Maps of the kind {quoted(key)} were left out.")
    return maps


def _cage_map(statement: MapStatement) -> CageMap:
    """`-mm` gives a base and a gain. Some exporters give a strength as they do for bumps."""
    channel = {"r": 0, "g": 1, "b": 2, "m": ALPHA, "l": 0}.get(statement.options.get("imfchan", ""))
    stated = CageMap(channel=channel, is_vector=None if channel is None else False)
    strength = _option(statement, "bm", 1.0)[0]
    if "mm" in statement.options:
        base, gain, *_ = _option(statement, "mm", 1.0)
        return replace(stated, scale=gain * strength, bias=base * strength)
    return replace(stated, scale=strength if "bm" in statement.options else None)


def _option(statement: MapStatement, name: str, default: float) -> list[float]:
    return [*finite_numbers(statement.options.get(name, "")), default, default]
