"""Materials beside their loose maps, and as the scripts of Unity and Unreal read them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from polykiln.core.material import Material, Texture
from polykiln.core.scene import Scene
from polykiln.formats.fbx.write_meshes import material_slots
from polykiln.formats.side_files import textures_by_map
from polykiln.pipeline.file_names import distinct_file_names
from polykiln.pipeline.handoff.handover import Handover
from polykiln.pipeline.names import listed


def with_factors_in_files(material: Material, files: Mapping[str, str]) -> Material:
    """What is left to multiply its loose maps by."""
    return replace(
        material,
        base_color=(1.0, 1.0, 1.0, 1.0) if "color" in files else material.base_color,
        emissive=(max(1.0, *material.emissive),) * 3 if "emissive" in files else material.emissive,
        normal_scale=1.0,
    )


def engine_materials(handover: Handover) -> tuple[Material, ...]:
    """Under names that no importer changes, since a script finds each by its name."""
    materials = handover.scene.materials
    names = distinct_file_names([material.name or "material" for material in materials])
    return tuple(
        replace(with_factors_in_files(material, files), name=name)
        for material, files, name in zip(materials, handover.map_files, names, strict=True)
    )


def describe_materials(scene: Scene, handover: Handover, packing: str) -> list[dict[str, Any]]:
    """Those that the scene's nodes wear. The `packing` holds occlusion, roughness and metallic."""
    meshes = [scene.meshes[mesh] for mesh in {node.mesh for node in scene.nodes} if mesh is not None]
    slots = [material_slots(mesh)[0] for mesh in meshes]
    painted = {slot for mesh, own in zip(meshes, slots, strict=True) if mesh.colors for slot in own}
    return [
        _describe(scene.materials[slot], handover.map_files[slot], packing) | {"vertex_colors": slot in painted}
        for slot in sorted({slot for own in slots for slot in own} - {-1})
    ]


def _describe(material: Material, files: Mapping[str, str], packing: str) -> dict[str, Any]:
    textures = textures_by_map(material)
    if packed := [textures[name] for name in ("roughness", "occlusion") if name in textures]:
        textures[packing] = min(packed, key=lambda texture: texture.uv_set)
    roles = [role for role in ("color", "normal", "emissive", packing) if role in files and role in textures]
    return {
        "name": material.name,
        "color": list(map(float, material.base_color)),
        "emissive": list(map(float, material.emissive)),
        "metallic": float(material.metallic),
        "roughness": float(material.roughness),
        "alpha_mode": material.alpha_mode,
        "alpha_cutoff": float(material.alpha_cutoff),
        "double_sided": bool(material.double_sided),
        "unlit": material.unlit,
        "maps": [{"role": role, "file": files[role], **_placement(textures[role])} for role in roles],
    }


def _placement(texture: Texture) -> dict[str, Any]:
    """With v running down the image."""
    scale, offset = list(map(float, texture.scale)), list(map(float, texture.offset))
    return {"uv_set": texture.uv_set, "scale": scale, "offset": offset, "wrap": list(texture.wrap)}


def not_set_up(engine: str, materials: Mapping[str, list[str]]) -> list[str]:
    """Warnings, from each feature that the script leaves out and the names of the materials that have it."""
    return [f"{engine}'s script does not set up {what}: {listed(names)}." for what, names in materials.items() if names]


def beyond_any_script(handover: Handover) -> dict[str, list[str]]:
    materials = handover.scene.materials
    return {
        "glTF's material extensions": [each.name for each in materials if each.extensions],
        "rotated textures": [
            each.name for each in materials if any(texture.rotation for texture in textures_by_map(each).values())
        ],
        "KTX2 maps, which the engine cannot import": [
            file for files in handover.map_files for file in files.values() if file.endswith(".ktx2")
        ],
    }
