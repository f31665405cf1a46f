"""Run by a second Blender in the job's folder: turns polykiln's asset into result.blend, with its images packed."""

import json
import os
from pathlib import Path

import bpy
from mathutils import Vector

# Of the longest side, so that a wall which faces along X does not land on its original.
_LEAST_WIDTH_SHARE = 0.25


def width_along_x() -> float:
    surfaces = (each for each in bpy.context.evaluated_depsgraph_get().objects if each.type == "MESH")
    corners = [each.matrix_world @ Vector(corner) for each in surfaces for corner in each.bound_box]
    extents = [max(axis) - min(axis) for axis in zip(*corners, strict=True)]
    return max(extents[0], _LEAST_WIDTH_SHARE * max(extents))


def main() -> None:
    folder = Path.cwd()
    request = json.loads((folder / "request.json").read_text("utf-8"))
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.meshes, *bpy.data.materials, *bpy.data.collections])
    scene = bpy.context.scene
    scene.render.fps, scene.render.fps_base = request["fps"]
    bpy.ops.import_scene.gltf(
        filepath=str(folder / "out" / "selection.glb"),
        import_pack_images=True,
        merge_vertices=True,
        disable_bone_shape=True,
    )
    scene.frame_set(request["frame"])
    for each in (*bpy.data.materials, *bpy.data.images):
        if each.name.startswith("selection"):  # polykiln names them after the file
            each.name = request["name"] + each.name.removeprefix("selection")
    result = bpy.data.collections.new("result")
    result["width"] = width_along_x()
    for each in scene.objects:
        each.select_set(False)  # or it would join the user's selection
        result.objects.link(each)
    bpy.data.libraries.write(str(folder / "result.blend"), {result})


if __name__ == "__main__":
    main()
    os._exit(0)  # Freeing everything takes time, and can crash Blender 4.2.
