"""FBX materials as plans. ufbx has already mapped each exporter's shaders to one physical model."""

import math
from dataclasses import replace

import ufbx

from polykiln.core.material import CageMap, Material, Wrap
from polykiln.formats.checks import quoted
from polykiln.formats.fbx.binding import Held
from polykiln.formats.material_plans import BRIGHTEST, UNPLACED, MapPlan, MaterialPlan, Slot, share, upward_placement
from polykiln.formats.text import decode

_CLASSIC = (ufbx.ShaderType.UNKNOWN, ufbx.ShaderType.FBX_LAMBERT, ufbx.ShaderType.FBX_PHONG)


def file_name_of(texture: Held) -> str:
    """The relative name survives a project's move, so it comes first. ufbx's own text loses what is not UTF-8."""
    return decode(texture.raw_relative_filename or texture.raw_absolute_filename)


def plan_material(
    material: Held, packed: dict[str, bytes], warnings: list[str], *, is_from_blender: bool, unit: float
) -> MaterialPlan:
    """`packed` gains the textures that are embedded. `unit` is the file's own, in its meshes' units."""
    pbr, classic = material.pbr, material.fbx
    is_classic = material.shader_type in _CLASSIC
    sources: dict[Slot, list[Held]] = {
        "color": [pbr.base_color, classic.diffuse_color],
        "opacity": [pbr.opacity, classic.transparency_color, classic.transparency_factor],
        # A classic material's map in this place is the exponent of a highlight.
        "roughness": [] if is_classic else [pbr.roughness, pbr.glossiness],
        "metallic": [pbr.metalness],
        "occlusion": [pbr.ambient_occlusion],
        "emissive": [pbr.emission_color, pbr.emission_factor],
        "bump": [pbr.normal_map, classic.normal_map, classic.bump],
    }
    maps, used = dict[Slot, MapPlan](), set()
    for slot, candidates in sources.items():
        for source in candidates:
            if source.texture and source.texture.file_textures and (source.texture_enabled or is_classic):
                if len(source.texture.file_textures) > 1:
                    warnings.append("Of a layered texture, only the first layer was read.")
                maps[slot] = _map_plan(source.texture.file_textures[0], packed, is_from_blender)
                if slot == "roughness" and source is candidates[1]:
                    maps[slot] = replace(maps[slot], gain=(-1.0, -1.0, -1.0), bias=1.0)
                used.add(source.texture.element_id)
                break
    if displacing := _displacing(material, unit):
        texture, cage_map = displacing
        maps["displacement"] = replace(_map_plan(texture.file_textures[0], packed, is_from_blender), cage_map=cage_map)
        used.add(texture.element_id)
    for each in material.textures:
        if each.texture.element_id not in used:
            warnings.append(f"Maps of the kind {quoted(each.material_prop)} were left out.")

    strength = min(max(0.0, _value(pbr.emission_factor, 1.0)), BRIGHTEST)
    if "emissive" in maps:
        maps["emissive"] = replace(maps["emissive"], gain=(strength or 1.0,) * 3)
    opacity = 1.0 if "opacity" in maps else _opacity(material)
    red, green, blue = _color(pbr.base_color, 1.0, share(_value(pbr.base_factor, 1.0)) or 1.0)
    plain = Material(
        name=material.name,
        base_color=(red, green, blue, opacity),
        metallic=share(_value(pbr.metalness, 0.0)),
        roughness=share(_value(pbr.roughness, Material.roughness)),
        emissive=_color(pbr.emission_color, 0.0, strength),
        alpha_mode="blend" if opacity < 1 else "opaque",
        double_sided=material.features.double_sided.enabled or None,
    )
    return MaterialPlan(plain, maps)


def _displacing(material: Held, unit: float) -> tuple[Held, CageMap] | None:
    """ufbx maps the factors of the classic properties, but not their textures."""
    named, classic = {each.material_prop: each.texture for each in material.textures}, material.fbx
    for texture, factor, is_vector in (
        (named.get("VectorDisplacementColor"), classic.vector_displacement_factor, True),
        (named.get("DisplacementColor"), classic.displacement_factor, None),
        (material.pbr.displacement_map.texture, classic.displacement_factor, None),
    ):
        if texture and texture.file_textures:
            # Exporters write a factor of 0 or 1 whatever the artist set.
            scale = _value(factor, 1.0)
            return texture, CageMap(scale=None if scale in (0, 1) else scale, is_vector=is_vector, unit=unit)
    return None


def _value(source: Held, default: float) -> float:
    return float(source.value_vec4.x) if source.has_value else default


def _color(source: Held, default: float, factor: float) -> tuple[float, float, float]:
    red, green, blue = (share(each) * factor for each in (source.value_vec4[:3] if source.has_value else [default] * 3))
    return red, green, blue


def _opacity(material: Held) -> float:
    """Nobody exports a surface that is meant to be invisible, but exporters disagree on which end is clear."""
    classic = material.fbx
    if material.pbr.opacity.has_value:
        return share(material.pbr.opacity.value_vec4.x) or 1.0
    clearness = _value(classic.transparency_factor, 0.0) * sum(_color(classic.transparency_color, 1.0, 1.0)) / 3
    return share(1 - clearness) or 1.0


def _map_plan(texture: Held, packed: dict[str, bytes], is_from_blender: bool) -> MapPlan:
    name = file_name_of(texture) or texture.name
    if (content := texture.content) and packed.setdefault(name, content) != content:  # two images under one name
        packed[name := f"{texture.element_id}/{name}"] = content
    wraps: list[Wrap] = ["clamp" if w == ufbx.WrapMode.CLAMP else "repeat" for w in (texture.wrap_u, texture.wrap_v)]
    offset, turn, scale = texture.uv_transform
    placement = replace(UNPLACED, wrap=(wraps[0], wraps[1]))
    angle = 2 * math.atan2(turn.z, turn.w)
    if is_from_blender:  # it writes a Mapping node's scale inverted, and its turn negated and in radians for degrees
        angle, scale = -math.degrees(angle), [1 / (each or 1) for each in scale]
    placement = upward_placement(placement, offset, angle, scale)
    return MapPlan(name, placement=placement, uv_name=texture.uv_set)
