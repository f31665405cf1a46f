"""What a user of the add-on does, and the models that they do it to. It runs where bpy is."""

import importlib
import itertools
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import bpy
import numpy as np

MODULE = "bl_ext.user_default.polykiln"


def install():
    source = Path(__file__).parents[2] / "integrations" / "blender"
    subprocess.run([sys.executable, "-m", "zipfile", "-c", "add-on.zip", source], check=True)
    archive = str(Path("add-on.zip").absolute())
    bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)


def session():
    return importlib.import_module(f"{MODULE}.session")


def panel():
    """Its text, as it would be drawn. bpy has no window, so the layout only takes notes."""
    layout, context = mock.Mock(), mock.Mock(scene=bpy.context.scene)
    context.region.width, context.preferences.system.ui_scale = 280, 1
    bpy.types.POLYKILN_PT_build.draw(mock.Mock(layout=layout), context)
    column = layout.column()
    assert all(hasattr(*call.args) for call in column.prop.call_args_list)
    return " ".join(call.kwargs["text"] for call in column.label.call_args_list)


def choose_program(path):
    bpy.context.preferences.addons[MODULE].preferences.program = str(path)


def choose_script(body):
    path = Path("stand-in é").absolute()
    path.write_text(f"#!{sys.executable}\nimport json, os, sys, time\n{body}\n")
    path.chmod(0o755)
    choose_program(path)


def wait(until=None):
    """bpy has no event loop, so this calls the timer as Blender would."""
    while session().running and not (until and until in panel()):
        timer = session().running.timer
        assert bpy.app.timers.is_registered(timer)
        if (seconds := timer()) is None:
            bpy.app.timers.unregister(timer)
        time.sleep(seconds or 0)
    assert not until or until in panel(), panel()


def select(*objects):
    for each in bpy.context.view_layer.objects:
        each.select_set(each in objects)
    bpy.context.view_layer.objects.active = objects[0] if objects else None


def lift_in_edit_mode(edited):
    import bmesh  # which exists only once bpy is loaded

    for vertex in bmesh.from_edit_mesh(edited.data).verts:
        vertex.co.z += 1


def state():
    layer = bpy.context.view_layer
    selected = sorted(each.name for each in layer.objects.selected)
    return bpy.context.mode, layer.objects.active.name, selected, bpy.context.scene.frame_current


def bounds(name):
    evaluated = bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = np.array([evaluated.matrix_world @ vertex.co for vertex in evaluated.data.vertices])
    return np.array([points.min(axis=0), points.max(axis=0)])


def colour_on(name):
    """Of its base colour map, under the middle of its triangles."""
    mesh = bpy.data.objects[name].data
    nodes = mesh.materials[0].node_tree.nodes
    (image,) = {each.image for each in nodes if each.type == "TEX_IMAGE" and each.label == "BASE COLOR"}
    pixels = np.reshape(image.pixels[:], (*image.size, 4))
    uvs = np.reshape([corner.uv for corner in mesh.uv_layers[0].data], (-1, 3, 2)).mean(axis=1)
    columns, rows = (uvs * image.size).astype(int).T
    return np.median(pixels[rows, columns, :3], axis=0)


def painted_head(name):
    """Red by its vertices, smoothed by a modifier, and turned and scaled by a parent."""
    bpy.ops.object.empty_add(location=(1, 2, 3), rotation=(0.3, 0, 1))
    parent = bpy.context.object
    parent.scale = (0.5,) * 3
    bpy.ops.mesh.primitive_monkey_add(location=(0, 0, 1))
    head = bpy.context.object
    head.name, head.parent = name, parent
    head.modifiers.new("smooth", "SUBSURF").levels = 1
    colours = head.data.color_attributes.new("paint", "FLOAT_COLOR", "POINT")
    colours.data.foreach_set("color", [1, 0, 0, 1] * len(head.data.vertices))
    head.data.color_attributes.render_color_index = 0
    return head


def scattering_text(name):
    """Geometry nodes make it an instance, 2 higher. It refers to its scene, as a driver might."""
    bpy.ops.object.text_add(location=(0, -2, 0))
    text = bpy.context.object
    text.name, text.data.body = name, "L"
    tree = bpy.data.node_groups.new("lift", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput", "GeometryNodeGeometryToInstance", "GeometryNodeTranslateInstances", "NodeGroupOutput"
    nodes = [tree.nodes.new(kind) for kind in kinds]
    nodes[2].inputs["Translation"].default_value = (0, 0, 2)
    for before, after in itertools.pairwise(nodes):
        tree.links.new(before.outputs[0], after.inputs[0])
    text.modifiers.new("lift", "NODES").node_group = tree
    bpy.context.scene.collection.objects.link(text)
    text["scene"] = bpy.context.scene
    return text


def rigged_ball(name):
    """Green by paint that is not saved. Its hidden rig stands 1 higher at frame 11, and a shape key widens it."""
    bpy.ops.object.armature_add(location=(-1, 0, 0))
    rig = bpy.context.object
    for frame, height in ((1, 0), (11, 1)):
        rig.pose.bones[0].location.y = height
        rig.pose.bones[0].keyframe_insert("location", frame=frame)
    rig.hide_viewport = True
    bpy.ops.mesh.primitive_uv_sphere_add(segments=24, ring_count=12, radius=0.5, location=(0, 0, 0))
    ball = bpy.context.object
    ball.name, ball.parent = name, rig
    ball.vertex_groups.new(name="Bone").add(range(len(ball.data.vertices)), 1, "REPLACE")
    ball.modifiers.new("rig", "ARMATURE").object = rig
    ball.shape_key_add(name="Basis")
    key = ball.shape_key_add(name="Wide")
    key.value = 0.5
    for point in key.data:
        point.co.y *= 2
    material = bpy.data.materials.new("skin")
    material.use_nodes = True
    tree = material.node_tree
    texture = tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.new("paint", 8, 8)
    texture.image.pixels = [0, 1, 0, 1] * 64
    tree.links.new(texture.outputs["Color"], tree.nodes["Principled BSDF"].inputs["Base Color"])
    tree.links.new(tree.nodes.new("ShaderNodeTexNoise").outputs[0], tree.nodes["Principled BSDF"].inputs["Roughness"])
    ball.data.materials.append(material)
    return ball
