"""For Unity: an FBX, and an editor script that sets up its materials, levels and colliders as it is imported."""

from dataclasses import replace
from typing import Any

from polykiln.formats.fbx.writer import encode_fbx
from polykiln.pipeline.collision import Collider
from polykiln.pipeline.file_names import distinct_file_names
from polykiln.pipeline.handoff.handover import Handover, Package, manifest
from polykiln.pipeline.handoff.materials import beyond_any_script, describe_materials, engine_materials, not_set_up
from polykiln.pipeline.handoff.nodes import engine_tree
from polykiln.pipeline.handoff.project_files import UNITY_SCRIPT, script

_MOST_LEVELS = 8


def for_unity(handover: Handover) -> Package:
    name, scene = handover.name, replace(handover.scene, materials=engine_materials(handover))
    made = engine_tree(scene, handover.helpers, _collider_name)
    materials = describe_materials(made.tree.scene, handover, "mask")
    left_out = beyond_any_script(handover) | {
        "vertex colours, which the standard shaders ignore": [
            each["name"] for each in materials if each["vertex_colors"]
        ],
        "unlit shading": [each["name"] for each in materials if each["unlit"]],
        "maps that lie on other UVs than the first set, or than the rest": [
            each["name"] for each in materials if _usable_maps(each) != each["maps"]
        ],
    }
    described = manifest(
        diagonal=handover.diagonal,
        screen_coverages=list(scene.screen_coverages),
        parts=made.parts(),
        colliders=[{"node": made.name_of(each), "convex": bool(each.prefix)} for each in made.colliders],
        green=handover.green,
        materials=[each | {"maps": _usable_maps(each)} for each in materials],
    )
    warnings = not_set_up("Unity", left_out)
    if len(scene.screen_coverages) > _MOST_LEVELS:
        warnings.append(f"Unity takes {_MOST_LEVELS} levels, so its script drops the rest.")
    model = encode_fbx(made.tree, handover.map_files)
    return Package(
        {f"{name}.fbx": model, f"{name}.unity.json": described, UNITY_SCRIPT: script(UNITY_SCRIPT)}, warnings
    )


def _usable_maps(material: dict[str, Any]) -> list[dict[str, Any]]:
    """The standard shaders read all maps with the first UV set, and with one tiling."""
    maps = [each for each in material["maps"] if each["uv_set"] == 0]
    return [each for each in maps if all(each[key] == maps[0][key] for key in ("scale", "offset"))]


def _collider_name(collider: Collider, host: str, number: int) -> str:
    (stem,) = distinct_file_names([host.removesuffix("_LOD0")])
    return f"{collider.prefix}_{stem}_{number:02}" if collider.prefix else f"{stem}_{number:02}-colonly"
