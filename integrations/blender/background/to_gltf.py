"""Run by a second Blender in the job's folder: turns selection.blend into selection.glb, and lists what that loses."""

import itertools
import json
import os
import struct
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import bpy
import numpy as np

_PATTERNS = ("Brick", "Checker", "Gabor", "Gradient", "Magic", "Noise", "Voronoi", "Wave", "WhiteNoise")
_PROCEDURAL_NODES = {f"ShaderNodeTex{pattern}" for pattern in _PATTERNS}


def ancestors(of: bpy.types.Object) -> Iterator[bpy.types.Object]:
    while of := of.parent:
        yield of


def rigs(of: bpy.types.Object) -> set[bpy.types.Object]:
    deforming = {each.object for each in of.modifiers if each.type == "ARMATURE" and each.object}
    return deforming | {each for each in ancestors(of) if each.type == "ARMATURE"}


def with_instanced(objects: Iterable[bpy.types.Object]) -> Iterator[bpy.types.Object]:
    for each in objects:
        yield each
        if each.instance_collection:
            yield from with_instanced(each.instance_collection.all_objects)


def link_to_scene(objects: set[bpy.types.Object]) -> None:
    """The exporter walks down from the scene's roots, so their parents come too."""
    for each in sorted(objects.union(*map(ancestors, objects)), key=lambda each: each.name):
        bpy.context.scene.collection.objects.link(each)
        each.hide_viewport = each.hide_select = False


def select_only(objects: set[bpy.types.Object]) -> None:
    bpy.context.view_layer.update()
    for each in bpy.context.view_layer.objects:
        each.select_set(each in objects)
    bpy.context.view_layer.objects.active = next(iter(objects))


def realize_instances(of: bpy.types.Object) -> None:
    """What geometry nodes scatter is otherwise no part of the mesh."""
    tree = bpy.data.node_groups.new("realize", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    chain = map(tree.nodes.new, ("NodeGroupInput", "GeometryNodeRealizeInstances", "NodeGroupOutput"))
    for before, after in itertools.pairwise(chain):
        tree.links.new(before.outputs[0], after.inputs[0])
    of.modifiers.new("realize", "NODES").node_group = tree


def apply_modifiers(objects: set[bpy.types.Object]) -> Iterator[str]:
    """All but armatures. The exporter's own way loses every rigged mesh's shape keys in Blender 4.2."""
    for each in objects:
        for modifier in each.modifiers:
            if modifier.type == "MULTIRES":  # Its viewport level is often lower than the one that was sculpted.
                modifier.levels = modifier.total_levels
        if any(modifier.type == "NODES" and modifier.show_viewport for modifier in each.modifiers):
            realize_instances(each)
    if curves := {each for each in objects if each.type in ("CURVE", "SURFACE", "FONT")}:
        select_only(curves)
        bpy.ops.object.convert(target="MESH")
    shaped = [
        each
        for each in sorted(objects, key=lambda each: each.name)
        if each.type == "MESH" and any(one.show_viewport and one.type != "ARMATURE" for one in each.modifiers)
    ]
    for modifier in (one for each in shaped for one in each.modifiers if one.type == "ARMATURE"):
        modifier.show_viewport = False
    graph = bpy.context.evaluated_depsgraph_get()
    meshes = [
        bpy.data.meshes.new_from_object(each.evaluated_get(graph), preserve_all_data_layers=True, depsgraph=graph)
        for each in shaped
    ]
    for each, mesh in zip(shaped, meshes, strict=True):
        if each.data.shape_keys and len(each.data.shape_keys.key_blocks) > 1:
            yield f"{each.name}'s shape keys are frozen as they stand, since it has modifiers to apply."
        for modifier in [one for one in each.modifiers if one.type != "ARMATURE"]:
            each.modifiers.remove(modifier)
        each.data = mesh


def restore_paint(files: Mapping[str, str]) -> Iterator[str]:
    for image in (each for each in bpy.data.images if each.name in files):
        if image.source == "TILED":
            yield f"{image.name} has unsaved paint on UDIM tiles, which is left out. Save the image first."
            continue
        pixels = np.load(files[image.name])
        image.scale(pixels.shape[1], pixels.shape[0])
        image.pixels.foreach_set(pixels.ravel())


def losses(surfaces: set[bpy.types.Object], gltf: Mapping[str, Any]) -> Iterator[str]:
    meshes = {node["name"]: gltf["meshes"][node["mesh"]] for node in gltf.get("nodes", ()) if "mesh" in node}
    for each in (each for each in surfaces if each.type == "MESH" and each.name in meshes):
        primitives = meshes[each.name]["primitives"]
        if each.data.color_attributes and not any("COLOR_0" in primitive["attributes"] for primitive in primitives):
            yield f"{each.name}'s colour attribute is left out, since its material does not use it."
    used = {material.get("name") for material in gltf.get("materials", ())}
    for material in (each for each in bpy.data.materials if each.name in used and each.node_tree):
        if any(link.from_node.bl_idname in _PROCEDURAL_NODES for link in material.node_tree.links):
            yield f"{material.name}'s procedural textures are left out. Bake them to images first."


def read_json_of_glb(path: Path) -> Any:
    with path.open("rb") as file:
        (length,) = struct.unpack("<12xI4x", file.read(20))
        return json.loads(file.read(length))


def main() -> None:
    folder = Path.cwd()
    request = json.loads((folder / "request.json").read_text("utf-8"))
    bpy.ops.wm.open_mainfile(filepath=str(folder / "selection.blend"), load_ui=False, use_scripts=False)
    # A driver may have brought the user's whole scene along, in its mode.
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    scene = bpy.context.window.scene = bpy.data.scenes.new("selection")
    bpy.ops.object.make_local(type="ALL")
    surfaces = set(bpy.data.collections[request["collection"]].objects)
    sent, instanced = surfaces.union(*map(rigs, surfaces)), set(with_instanced(surfaces))
    link_to_scene(sent | instanced)
    scene.render.fps, scene.render.fps_base = request["fps"]
    scene.frame_set(request["frame"])
    warnings = [*apply_modifiers(instanced), *restore_paint(request["painted"])]
    select_only(sent)
    bpy.ops.export_scene.gltf(
        filepath=str(folder / "selection.glb"),
        use_selection=True,
        use_active_scene=True,
        export_extras=True,
        export_current_frame=True,
        export_rest_position_armature=False,
        export_all_vertex_colors=False,
        export_all_influences=True,
    )
    warnings += sorted(losses(surfaces, read_json_of_glb(folder / "selection.glb")))
    (folder / "warnings.json").write_text(json.dumps(warnings), "utf-8")


if __name__ == "__main__":
    main()
    os._exit(0)  # Freeing everything takes time, and can crash Blender 4.2.
