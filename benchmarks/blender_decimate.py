"""Blender's Decimate on a rigged GLB. Usage: blender_decimate.py SOURCE RESULT TRIANGLES"""

import sys

import bpy

source, result, triangles = sys.argv[1:]
bpy.ops.wm.read_factory_settings(use_empty=True)
# The default heuristic shifts rigid parts along their bones.
bpy.ops.import_scene.gltf(filepath=source, bone_heuristic="TEMPERANCE", guess_original_bind_pose=False)
shown = [each for each in bpy.context.scene.objects if each.type == "MESH" and each.visible_get()]
ratio = int(triangles) / sum(len(each.data.polygons) for each in shown)
for each in shown:
    bpy.ops.object.select_all(action="DESELECT")
    bpy.context.view_layer.objects.active = each
    each.select_set(True)
    # The modifier cannot be applied to a mesh with shape keys, but the operator takes them along.
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.remove_doubles(threshold=1e-6 * max(map(abs, each.bound_box[0][:] + each.bound_box[6][:])))
    bpy.ops.mesh.decimate(ratio=ratio)
    bpy.ops.object.mode_set(mode="OBJECT")
bpy.ops.export_scene.gltf(filepath=result, export_force_sampling=False)
