"""How far an asset's occlusion map, and Cycles at 64 samples, each lie from Cycles at 1,024 samples.

Run with the peers' Python: `blender_occlusion.py SOURCE.ply ASSET.glb`. Cycles bakes onto the asset's own mesh and UVs,
so that texels correspond, and only onto a random share of its faces, since all would take half an hour.
"""

import json
import sys

import bpy
import numpy as np

FACES = 300
# As the Blender peer sets it, in diagonals.
CAGE_EXTRUSION = 0.003


def pixels_of(image):
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    return pixels.reshape(-1, 4)


def some_faces_of(low):
    import bmesh

    mesh = bmesh.new()
    mesh.from_mesh(low.data)
    kept = set(np.random.default_rng(0).choice(len(mesh.faces), FACES, replace=False).tolist())
    bmesh.ops.delete(mesh, geom=[face for face in mesh.faces if face.index not in kept], context="FACES")
    mesh.to_mesh(low.data)
    # Rays along each face's own normal, as most of ours are, meet the source at the same points.
    low.data.normals_split_custom_set([face.normal for face in low.data.polygons for _ in range(3)])


def main(source, asset):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.use_denoising, scene.world = "CYCLES", False, bpy.data.worlds.new("world")
    bpy.ops.wm.ply_import(filepath=source, forward_axis="NEGATIVE_Z", up_axis="Y")
    high = bpy.context.active_object
    high.data.shade_smooth()
    scene.world.light_settings.distance = diagonal = high.dimensions.length
    bpy.ops.import_scene.gltf(filepath=asset)
    (low,) = (each for each in scene.objects if each.type == "MESH" and each != high)
    (baked,) = (image for image in bpy.data.images if "occlusion" in image.name)
    ours = pixels_of(baked)[:, 0]
    some_faces_of(low)
    low.visible_diffuse = low.visible_shadow = False
    low.data.materials[0] = material = bpy.data.materials.new("target")
    node = material.node_tree.nodes.active = material.node_tree.nodes.new("ShaderNodeTexImage")
    node.select = True
    high.select_set(True), low.select_set(True)
    bpy.context.view_layer.objects.active = low

    def bake(samples):
        node.image = bpy.data.images.new(f"{samples}", *baked.size, alpha=True, is_data=True)
        node.image.generated_color = (0, 1, 0, 1)
        scene.cycles.samples, scene.cycles.seed, scene.cycles.use_adaptive_sampling = samples, samples, False
        extrusion = diagonal * CAGE_EXTRUSION
        bpy.ops.object.bake(type="AO", use_selected_to_active=True, cage_extrusion=extrusion, margin=0, use_clear=False)
        return pixels_of(node.image)

    reference = bake(1024)
    covered = reference[:, 0] == reference[:, 1]
    errors = {"texels": int(covered.sum())}
    for name, values in (("polykiln", ours), ("Blender", bake(64)[:, 0])):
        error = np.abs(values - reference[:, 0])[covered] * 255
        errors[name] = {"mean": float(error.mean()), "rms": float(np.sqrt((error**2).mean()))}
    print(json.dumps(errors))


main(*sys.argv[1:])
