"""Appends the result beside its original."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy

# From one model to the next, in widths: near enough to compare, and clearly apart.
_SPACING = 1.2
# Blender 4 cuts a name at 63 bytes, and the suffix must survive.
_MOST_NAME_BYTES = 48
_GESTURES = ("TRANSFORM_OT", "SCULPT_OT", "PAINT_OT")


def reason_to_wait(context: bpy.types.Context) -> str | None:
    """Blender itself appends nothing in Edit Mode, whose undo steps could not hold the new objects."""
    if context.mode.startswith("EDIT"):
        return "Ready. Leave Edit Mode to get the result."
    running = (operator for window in context.window_manager.windows for operator in window.modal_operators)
    if bpy.app.is_job_running("RENDER") or any(operator.bl_idname.startswith(_GESTURES) for operator in running):
        return "Ready. Waiting for Blender."
    return None


def append_result(folder: Path, scene: bpy.types.Scene, name: str) -> bpy.types.Collection:
    """Each further result of one original takes the next free name, and the place that goes with it."""
    stem = name.encode()[:_MOST_NAME_BYTES].decode(errors="ignore")
    place = next(place for place in itertools.count(1) if f"{stem} polykiln {place}" not in bpy.data.collections)
    collection = _append_without_trace(folder / "result.blend")
    collection.name = f"{stem} polykiln {place}"
    offset = place * _SPACING * collection.pop("width")
    for root in (each for each in collection.objects if not each.parent):
        # Keys would put the location back.
        (root.delta_location if root.animation_data else root.location).x += offset
    scene.collection.children.link(collection)
    return collection


def _append_without_trace(path: Path) -> bpy.types.Collection:
    """Blender would keep the temporary file's path in a library, and in everything that came from it."""
    before = set(bpy.data.user_map())
    with bpy.data.libraries.load(str(path)) as (_, loaded):
        loaded.collections = ["result"]
    for marked in [each for each in set(bpy.data.user_map()) - before if each.library_weak_reference]:
        name, unmarked = marked.name, marked.copy()  # Blender 4.2 has no other way to clear it.
        marked.user_remap(unmarked)
        bpy.data.batch_remove([marked])
        unmarked.name = name
    bpy.data.batch_remove(set(bpy.data.libraries) - before)
    (collection,) = set(bpy.data.collections) - before
    return collection


def describe(report: Mapping[str, Any], units: bpy.types.UnitSettings) -> list[str]:
    def error(distance: float) -> str:
        length = f"{distance:.3g}"
        if units.system != "NONE":
            length = bpy.utils.units.to_string(units.system, "LENGTH", distance * units.scale_length, precision=3)
        return f"{length} ({distance / report['diagonal']:.3%})"

    level = report["levels"][0]
    lines = [
        f"{report['source_triangles']:,} to {level['triangles']:,} triangles",
        f"Mean error: {error(level['surface_distance']['mean'])}",
        f"Max error: {error(level['surface_distance']['max'])}",
    ]
    if level["motion"]:
        lines.append(f"Max in motion: {error(level['motion']['max'])}")
    return lines
