"""Writes the selection, and all that it depends on, for the second Blender to export."""

import json
from pathlib import Path

import bpy
import numpy as np

from .programs import BuildError

_SURFACES = {"MESH", "CURVE", "SURFACE", "FONT"}


def selected_surfaces(context: bpy.types.Context) -> list[bpy.types.Object]:
    """The active one comes first. In Sculpt Mode and the like it counts, even if it is not selected."""
    active = context.view_layer.objects.active
    chosen = {*context.view_layer.objects.selected, *([active] if active and active.mode != "OBJECT" else [])}
    surfaces = [each for each in chosen if each.type in _SURFACES or each.instance_collection]
    if not surfaces:
        raise BuildError("Select a mesh, a curve, a text or a collection's instance first.")
    return sorted(surfaces, key=lambda each: (each != active, each.name))


def write_selection(context: bpy.types.Context, surfaces: list[bpy.types.Object], folder: Path) -> None:
    bpy.ops.ed.flush_edits()  # Edit Mode and Sculpt Mode work on copies of their own.
    # A collection tells them from their dependencies, which names cannot: a linked object may share one.
    holder = bpy.data.collections.new("polykiln selection")
    try:
        for each in surfaces:
            holder.objects.link(each)
        bpy.data.libraries.write(str(folder / "selection.blend"), {holder}, path_remap="ABSOLUTE", fake_user=True)
        request = {
            "collection": holder.name,
            "name": surfaces[0].name,
            "frame": context.scene.frame_current,
            "fps": [context.scene.render.fps, context.scene.render.fps_base],
            "painted": _write_unsaved_paint(folder),
        }
    finally:
        bpy.data.collections.remove(holder)
    (folder / "request.json").write_text(json.dumps(request), "utf-8")


def _write_unsaved_paint(folder: Path) -> dict[str, str]:
    """A .blend file leaves it out. Saving the image instead would mark it as saved."""
    files = {}
    for index, image in enumerate(bpy.data.images):
        if image.is_dirty and image.users:
            pixels = np.empty((image.size[1], image.size[0], image.channels), np.float32)
            image.pixels.foreach_get(pixels.ravel())
            files[image.name] = f"paint{index}.npy"
            np.save(folder / files[image.name], pixels)
    return files
