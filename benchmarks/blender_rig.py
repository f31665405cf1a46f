"""Blender's part in `rig_transfer.py`. Run with the peers' Python: `blender_rig.py decimate|transfer IN.npz OUT.npz`.

Meshes come and go as arrays, so that no importer or exporter changes the skeleton or the clips.
"""

import sys

import bpy
import numpy as np


def add_object(positions, faces, weights=()):
    mesh = bpy.data.meshes.new("mesh")
    mesh.from_pydata(positions.tolist(), [], faces.tolist())
    added = bpy.data.objects.new("object", mesh)
    bpy.context.scene.collection.objects.link(added)
    for bone, column in enumerate(np.transpose(weights)):
        group = added.vertex_groups.new(name=str(bone))
        for vertex in np.flatnonzero(column).tolist():
            group.add([vertex], float(column[vertex]), "REPLACE")
    return added


def evaluated(shown):
    return shown.evaluated_get(bpy.context.evaluated_depsgraph_get()).data


def weights_of(mesh, bones):
    weights = np.zeros((len(mesh.vertices), bones), np.float32)
    for vertex in mesh.vertices:
        for each in vertex.groups:
            weights[vertex.index, each.group] = each.weight
    return weights


def decimate(given):
    """Each mesh welded, reduced to a quarter and inflated."""
    results = {}
    for number, inflation in enumerate(given["inflations"]):
        positions, weights, offsets = (given[f"{name}{number}"] for name in ("positions", "weights", "offsets"))
        shown = add_object(positions, given[f"faces{number}"], weights)
        for morph, values in enumerate(offsets):
            attribute = shown.data.attributes.new(f"morph{morph}", "FLOAT_VECTOR", "POINT")
            attribute.data.foreach_set("vector", values.ravel())
        shown.modifiers.new("weld", "WELD").merge_threshold = inflation * 1e-4
        shown.modifiers.new("decimate", "DECIMATE").ratio = 0.25
        mesh = evaluated(shown)
        results |= {
            f"positions{number}": [vertex.co + vertex.normal * float(inflation) for vertex in mesh.vertices],
            f"faces{number}": [triangle.vertices[:] for triangle in mesh.loop_triangles],
            f"weights{number}": weights_of(mesh, weights.shape[1]),
            f"offsets{number}": [
                [each.vector[:] for each in mesh.attributes[f"morph{morph}"].data] for morph in range(len(offsets))
            ],
        }
    return results


def transfer(given):
    bones = given["weights"].shape[1]
    target = add_object(given["target_positions"], given["target_faces"], np.zeros((0, bones)))
    modifier = target.modifiers.new("transfer", "DATA_TRANSFER")
    modifier.object = add_object(given["positions"], given["faces"], given["weights"])
    modifier.use_vert_data, modifier.data_types_verts = True, {"VGROUP_WEIGHTS"}
    modifier.vert_mapping = "POLYINTERP_NEAREST"
    return {"weights": weights_of(evaluated(target), bones)}


bpy.ops.wm.read_factory_settings(use_empty=True)
np.savez(sys.argv[3], **{"decimate": decimate, "transfer": transfer}[sys.argv[1]](np.load(sys.argv[2])))
