"""A `Scene` as the files of any format that can be written."""

from pathlib import PurePath

from polykiln.core.scene import Scene


def encode_scene(scene: Scene, file_name: str) -> dict[str, bytes]:
    """The model under `file_name`, whose suffix picks the format, after the files that it names."""
    match PurePath(file_name).suffix.lower():
        case ".glb":
            from polykiln.formats.glb_writer import encode_glb

            return {file_name: encode_glb(scene, reorder=False).data}
        case ".obj":
            from polykiln.formats.obj.writer import encode_obj

            return encode_obj(scene, file_name)
        case ".ply":
            from polykiln.formats.ply.writer import encode_ply

            return encode_ply(scene, file_name)
    raise ValueError(f"no format has the suffix of {file_name}")


def losses(scene: Scene, file_name: str) -> list[str]:
    """Warnings that name what the format cannot hold of this scene."""
    from polykiln.formats.gltf.write_materials import textures_of
    from polykiln.formats.placing import mapping_of

    kind = PurePath(file_name).suffix[1:].upper()
    if kind == "GLB":
        return []
    rig, materials = scene.rig, scene.materials
    held = {
        "the rig": rig and rig.skeletons,
        "animations": rig and rig.clips,
        "morph targets": any(mesh.morphs for mesh in scene.meshes),
        "lower levels of detail": any(node.lods for node in scene.nodes),
        "extras": any(each.extras for group in (scene.nodes, scene.meshes, materials) for each in group),
        "more than one UV set": any(len(mesh.uv_sets) > 1 for mesh in scene.meshes),
        "glTF's material extensions": any(each.extensions or each.unlit for each in materials),
    }
    if kind == "OBJ":
        held["occlusion maps"] = any(each.occlusion_texture for each in materials)
        held["a mapping for each of a material's textures"] = any(
            len(set(map(mapping_of, textures_of(each)))) > 1 for each in materials
        )
    else:
        held["separate parts"] = sum(node.mesh is not None for node in scene.nodes) > 1
        held["maps other than colour"] = any(
            texture is not each.base_color_texture for each in materials for texture in textures_of(each)
        )
    lost = [name for name, is_there in held.items() if is_there]
    return [f"{kind} cannot hold {', '.join(lost)}. Write a GLB to keep everything."] if lost else []
