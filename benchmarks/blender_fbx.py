"""Blender's part in `fbx_poses.py`. Run with the peers' Python: `blender_fbx.py IMPORTER IN.fbx MOMENTS OUT.npz`."""

import json
import sys

import bpy
import numpy as np

Y_UP_FROM_Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def load(importer, path):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    (bpy.ops.import_scene.fbx if importer == "python" else bpy.ops.wm.fbx_import)(filepath=path, anim_offset=0)
    # The native importer connects each bone that starts at its parent's tip, which stops its translation keys.
    for armature in (each for each in bpy.data.objects if each.pose and importer == "native, disconnected"):
        bpy.context.view_layer.objects.active = armature
        bpy.ops.object.mode_set(mode="EDIT")
        for bone in armature.data.edit_bones:
            bone.use_connect = False
        bpy.ops.object.mode_set(mode="OBJECT")


class Player:
    def __init__(self):
        self._rests = [
            (each, each.matrix_basis.copy())
            for shown in bpy.data.objects
            for each in (shown, *(shown.pose.bones if shown.pose else ()))
        ]
        self._owners = [each for each in (*bpy.data.objects, *bpy.data.shape_keys) if each.animation_data]

    def play(self, clip, seconds):
        """One importer makes an action for each owner and clip, and the other one for each clip, with slots."""
        for each, matrix in self._rests:
            each.matrix_basis = matrix
        for key in (key for keys in bpy.data.shape_keys for key in keys.key_blocks):
            key.value = 0
        for owner in self._owners:
            data = owner.animation_data
            own_slot, data.action = data.last_slot_identifier, None
            for action in bpy.data.actions:
                names = action.name.split("|")
                slots = [slot for slot in action.slots if slot.identifier == own_slot]
                if clip in names and (names[0] == owner.name or (names[0] == clip and slots)):
                    data.action, data.action_slot = action, (slots or action.slots)[0]
        scene = bpy.context.scene
        frame = seconds * scene.render.fps / scene.render.fps_base
        scene.frame_set(int(frame), subframe=frame % 1)


def triangles_of(shown):
    posed = shown.evaluated_get(bpy.context.evaluated_depsgraph_get())
    points, corners = np.empty((len(posed.data.vertices), 3)), np.empty(len(posed.data.loops), int)
    posed.data.vertices.foreach_get("co", points.ravel())
    posed.data.loops.foreach_get("vertex_index", corners)
    matrix = np.array(posed.matrix_world)
    return ((points @ matrix[:3, :3].T + matrix[:3, 3]) @ Y_UP_FROM_Z_UP.T)[corners.reshape(-1, 3)]


def main(importer, path, moments, output):
    load(importer, path)
    player, poses = Player(), {}
    for number, (clip, seconds) in enumerate(json.loads(moments)):
        player.play(clip, seconds)
        poses |= {f"{number}/{each.name}": triangles_of(each) for each in bpy.data.objects if each.type == "MESH"}
    np.savez(output, **poses)


if __name__ == "__main__":
    main(*sys.argv[1:])
