"""A `Scene` as the files of any format that can be written."""

from pathlib import PurePath

from polykiln.core.scene import Scene
from polykiln.formats.side_files import SideFiles


def encode_scene(scene: Scene, file_name: str) -> dict[str, bytes]:
    """The model under `file_name`, whose suffix picks the format, after the files that it names."""
    match PurePath(file_name).suffix.lower():
        case ".glb":
            from polykiln.formats.glb_writer import encode_glb

            return {file_name: encode_glb(scene, reorder=False).data}
        case ".fbx":
            from polykiln.formats.fbx.writer import encode_fbx
            from polykiln.formats.level_tree import level_tree

            beside, map_files = _with_map_files(scene, file_name)
            return beside.files | {file_name: encode_fbx(level_tree(scene), map_files)}
        case ".obj":
            from polykiln.formats.obj.writer import encode_objs

            beside, map_files = _with_map_files(scene, file_name)
            return beside.files | encode_objs({file_name: scene}, f"{beside.stem}.mtl", map_files)
        case ".ply":
            from polykiln.formats.ply.writer import encode_ply

            return encode_ply(scene, file_name)
    raise ValueError(f"no format has the suffix of {file_name}")


def _with_map_files(scene: Scene, file_name: str) -> tuple[SideFiles, list[dict[str, str]]]:
    beside = SideFiles(file_name)
    return beside, [beside.add_material(material) for material in scene.materials]


def losses(scene: Scene, file_name: str) -> list[str]:
    """Warnings that name what the format cannot hold of this scene."""
    from polykiln.formats.gltf.write_materials import textures_of
    from polykiln.formats.placing import mapping_of

    kind = PurePath(file_name).suffix[1:].upper()
    rig, meshes, materials = scene.rig, scene.meshes, scene.materials
    textures = [textures_of(each) for each in materials]
    # What a scene may have, the formats that lack it, and whether this one has it.
    features = [
        ("the rig", "OBJ PLY", rig and rig.skeletons),
        ("animations", "OBJ PLY", rig and rig.clips),
        ("morph targets", "OBJ PLY", any(mesh.morphs for mesh in meshes)),
        ("lower levels of detail", "OBJ PLY", any(node.lods for node in scene.nodes)),
        ("extras", "OBJ PLY", any(each.extras for group in (scene.nodes, meshes, materials) for each in group)),
        ("the scene's own extras", "FBX", scene.extras),
        ("the copyright notice", "PLY", scene.copyrights),
        ("more than one UV set", "OBJ PLY", any(len(mesh.uv_sets) > 1 for mesh in meshes)),
        ("glTF's material extensions", "FBX OBJ PLY", any(each.extensions or each.unlit for each in materials)),
        ("displacement, which --subdivide expands", "FBX OBJ PLY", any(each.displacements for each in materials)),
        ("a subdivision cage beside its triangles", "FBX OBJ PLY", any(mesh.cage for mesh in meshes)),
        ("occlusion maps", "FBX OBJ", any(each.occlusion_texture for each in materials)),
        ("an alpha cut-off", "FBX", any(each.alpha_mode == "mask" for each in materials)),
        ("double-sided materials", "FBX", any(each.double_sided for each in materials)),
        ("mirrored wrapping", "FBX", any("mirror" in each.wrap for own in textures for each in own)),
        (
            "a mapping for each of a material's textures",
            "OBJ",
            any(len(set(map(mapping_of, own))) > 1 for own in textures),
        ),
        ("separate parts", "PLY", sum(node.mesh is not None for node in scene.nodes) > 1),
        (
            "maps other than colour",
            "PLY",
            any(texture is not each.base_color_texture for each in materials for texture in textures_of(each)),
        ),
    ]
    lost = [name for name, lacking, is_there in features if is_there and kind in lacking.split()]
    warnings = [f"{kind} cannot hold {', '.join(lost)}. Write a GLB to keep everything."] if lost else []
    if kind in ("GLB", "PLY") and any(mesh.creases for mesh in meshes):
        warnings.append(f"{kind} cannot hold the creases of a cage. Write an OBJ or an FBX, or add --subdivide.")
    return warnings
