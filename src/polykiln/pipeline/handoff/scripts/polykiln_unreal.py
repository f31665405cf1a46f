# mypy: ignore-errors
"""Written by polykiln. In the Unreal Editor, choose Tools > Execute Python Script, and pick this file.

It imports each NAME.unreal.json in this folder and below it, into /Game/Polykiln or the folder given as an argument.
"""

import json
import re
import sys
from pathlib import Path

import unreal

MANIFEST_VERSION = 1
MOST_LEVELS = 8
Editing, Input, Sampler = unreal.MaterialEditingLibrary, unreal.MaterialProperty, unreal.MaterialSamplerType
Compression = unreal.TextureCompressionSettings
ROLES = {
    "color": (Compression.TC_DEFAULT, Sampler.SAMPLERTYPE_COLOR),
    "emissive": (Compression.TC_DEFAULT, Sampler.SAMPLERTYPE_COLOR),
    "normal": (Compression.TC_NORMALMAP, Sampler.SAMPLERTYPE_NORMAL),
    "orm": (Compression.TC_MASKS, Sampler.SAMPLERTYPE_MASKS),
}
WRAPS = {
    "repeat": unreal.TextureAddress.TA_WRAP,
    "clamp": unreal.TextureAddress.TA_CLAMP,
    "mirror": unreal.TextureAddress.TA_MIRROR,
}
BLEND_MODES = {
    "opaque": unreal.BlendMode.BLEND_OPAQUE,
    "mask": unreal.BlendMode.BLEND_MASKED,
    "blend": unreal.BlendMode.BLEND_TRANSLUCENT,
}


def main(top, destination):
    for path in sorted(top.rglob("*.unreal.json")):
        manifest = json.loads(path.read_text(encoding="utf-8"))
        if manifest["version"] > MANIFEST_VERSION:
            unreal.log_error(f"polykiln: {path} needs a newer script.")
            continue
        below = [*path.parent.relative_to(top).parts, path.name.removesuffix(".unreal.json")]
        try:
            import_asset(manifest, path.parent, "/".join([destination, *map(legal, below)]))
        except RuntimeError as error:
            unreal.log_error(f"polykiln: {error}")


def legal(name):
    return re.sub(r"[^\w-]", "_", name)


def changed(target, **values):
    for name, value in values.items():
        target.set_editor_property(name, value)
    return target


def import_file(path, package, name, kind, **settings):
    task = changed(unreal.AssetImportTask(), filename=str(path), destination_path=package, destination_name=name)
    changed(task, automated=True, replace_existing=True, replace_existing_settings=True, **settings)
    unreal.AssetToolsHelpers.get_asset_tools().import_asset_tasks([task])
    for asset in task.get_objects():
        if isinstance(asset, kind):
            return asset
    raise RuntimeError(f"{path} was not imported.")


def import_asset(manifest, folder, package):
    textures, materials = {}, {}
    for surface in manifest["materials"]:
        for each in surface["maps"]:
            if each["file"] not in textures:
                textures[each["file"]] = import_texture(each, folder, package, manifest["green"])
        materials[legal(surface["name"])] = make_material(surface, textures, package, manifest["skeletal"])
    if manifest["skeletal"]:
        import_skeletal(manifest, folder, package, materials)
    else:
        import_static(manifest, folder, package, materials)
    unreal.EditorAssetLibrary.save_directory(package, only_if_is_dirty=False)


def import_texture(described, folder, package, green):
    path, role = folder / described["file"], described["role"]
    return changed(
        import_file(path, package, legal(path.stem), unreal.Texture2D),
        compression_settings=ROLES[role][0],
        srgb=role in ("color", "emissive"),
        flip_green_channel=role == "normal" and green == "up",
        address_x=WRAPS[described["wrap"][0]],
        address_y=WRAPS[described["wrap"][1]],
    )


class Graph:
    """A value is an expression and the name of one of its outputs."""

    def __init__(self, material):
        self.material = material

    def add(self, kind, output="", **values):
        return changed(Editing.create_material_expression(self.material, kind), **values), output

    def number(self, value):
        return self.add(unreal.MaterialExpressionConstant, r=value)

    def color(self, values):
        return self.add(unreal.MaterialExpressionConstant3Vector, constant=unreal.LinearColor(*values[:3], 1))

    def combined(self, kind, first, second):
        result = self.add(kind)
        Editing.connect_material_expressions(*first, result[0], "A")
        Editing.connect_material_expressions(*second, result[0], "B")
        return result

    def times(self, first, second):
        return self.combined(unreal.MaterialExpressionMultiply, first, second)

    def sample(self, described, texture):
        (u_scale, v_scale), (u_offset, v_offset) = described["scale"], described["offset"]
        kind = unreal.MaterialExpressionTextureCoordinate
        uvs = self.add(kind, coordinate_index=described["uv_set"], u_tiling=u_scale, v_tiling=v_scale)
        if u_offset or v_offset:
            offset = self.add(unreal.MaterialExpressionConstant2Vector, r=u_offset, g=v_offset)
            uvs = self.combined(unreal.MaterialExpressionAdd, uvs, offset)
        sampler = ROLES[described["role"]][1]
        sample, _ = self.add(unreal.MaterialExpressionTextureSample, texture=texture, sampler_type=sampler)
        Editing.connect_material_expressions(*uvs, sample, "UVs")
        return sample


def make_material(surface, textures, package, is_skeletal):
    name = "M_" + legal(surface["name"])
    if unreal.EditorAssetLibrary.does_asset_exist(f"{package}/{name}"):
        material = unreal.EditorAssetLibrary.load_asset(f"{package}/{name}")
        Editing.delete_all_material_expressions(material)
    else:
        tools = unreal.AssetToolsHelpers.get_asset_tools()
        material = tools.create_asset(name, package, unreal.Material, unreal.MaterialFactoryNew())
    models = unreal.MaterialShadingModel
    changed(
        material,
        blend_mode=BLEND_MODES[surface["alpha_mode"]],
        opacity_mask_clip_value=surface["alpha_cutoff"],
        two_sided=surface["double_sided"],
        shading_model=models.MSM_UNLIT if surface["unlit"] else models.MSM_DEFAULT_LIT,
        used_with_skeletal_mesh=is_skeletal,
        used_with_morph_targets=is_skeletal,
    )
    for target, value in material_inputs(Graph(material), surface, textures).items():
        Editing.connect_material_property(*value, target)
    Editing.layout_material_expressions(material)
    Editing.recompile_material(material)
    return material


def material_inputs(graph, surface, textures):
    maps = {each["role"]: graph.sample(each, textures[each["file"]]) for each in surface["maps"]}
    color = (maps["color"], "RGB") if "color" in maps else graph.color(surface["color"])
    if surface["vertex_colors"]:
        color = graph.times(color, graph.add(unreal.MaterialExpressionVertexColor))
    inputs = {Input.MP_EMISSIVE_COLOR if surface["unlit"] else Input.MP_BASE_COLOR: color}
    if surface["alpha_mode"] != "opaque":
        target = Input.MP_OPACITY_MASK if surface["alpha_mode"] == "mask" else Input.MP_OPACITY
        inputs[target] = (maps["color"], "A") if "color" in maps else graph.number(surface["color"][3])
    if any(surface["emissive"]) and not surface["unlit"]:
        glow = graph.color(surface["emissive"])
        inputs[Input.MP_EMISSIVE_COLOR] = graph.times((maps["emissive"], "RGB"), glow) if "emissive" in maps else glow
    if "normal" in maps:
        inputs[Input.MP_NORMAL] = maps["normal"], "RGB"
    if "orm" in maps:
        targets = Input.MP_AMBIENT_OCCLUSION, Input.MP_ROUGHNESS, Input.MP_METALLIC
        inputs.update({target: (maps["orm"], "RGB"[at]) for at, target in enumerate(targets)})
    else:
        inputs[Input.MP_ROUGHNESS] = graph.number(surface["roughness"])
        inputs[Input.MP_METALLIC] = graph.number(surface["metallic"])
    return inputs


def import_fbx(path, package, name, is_skeletal, frame_rate=None, **mesh_settings):
    kinds = unreal.FBXImportType
    options = changed(
        unreal.FbxImportUI(),
        automated_import_should_detect_type=False,
        mesh_type_to_import=kinds.FBXIT_SKELETAL_MESH if is_skeletal else kinds.FBXIT_STATIC_MESH,
        import_as_skeletal=is_skeletal,
        import_mesh=True,
        import_animations=frame_rate is not None,
        import_materials=False,
        import_textures=False,
    )
    changed(
        options.get_editor_property("skeletal_mesh_import_data" if is_skeletal else "static_mesh_import_data"),
        import_mesh_lods=True,
        normal_import_method=unreal.FBXNormalImportMethod.FBXNIM_IMPORT_NORMALS_AND_TANGENTS,
        vertex_color_import_option=unreal.VertexColorImportOption.REPLACE,
        **mesh_settings,
    )
    if frame_rate is not None:
        clips = options.get_editor_property("anim_sequence_import_data")
        changed(clips, custom_sample_rate=frame_rate, snap_to_closest_frame_boundary=True)
    kind = unreal.SkeletalMesh if is_skeletal else unreal.StaticMesh
    # Naming the factory keeps Interchange from taking the file with options of its own.
    return import_file(path, package, name, kind, options=options, factory=unreal.FbxFactory())


def screen_sizes(manifest, mesh):
    """Unreal measures the bounding sphere where the manifest has the diagonal, and says where a level starts."""
    ratio = 2 * mesh.get_bounds().sphere_radius / (100 * manifest["diagonal"])
    return [1.0, *(ratio * coverage for coverage in manifest["screen_coverages"][:-1])][:MOST_LEVELS]


def import_static(manifest, folder, package, materials):
    shared = {"combine_meshes": True, "build_nanite": False, "one_convex_hull_per_ucx": True}
    mesh = import_fbx(
        folder / manifest["model"],
        package,
        "SM_" + legal(manifest["name"]),
        False,
        auto_generate_collision=False,
        generate_lightmap_u_vs=manifest["uv_sets"] == 1,
        **shared,
    )
    for index, slot in enumerate(mesh.get_editor_property("static_materials")):
        if material := materials.get(legal(str(slot.get_editor_property("material_slot_name")))):
            mesh.set_material(index, material)
    unreal.get_editor_subsystem(unreal.StaticMeshEditorSubsystem).set_lod_screen_sizes(
        mesh, screen_sizes(manifest, mesh)
    )
    if manifest["collision_model"]:
        name = "SM_" + legal(manifest["name"]) + "_collision"
        shape = import_fbx(folder / manifest["collision_model"], package, name, False, **shared)
        changed(mesh, complex_collision_mesh=shape)
        if not manifest["has_convex_collision"]:
            flag = unreal.CollisionTraceFlag.CTF_USE_COMPLEX_AS_SIMPLE
            changed(mesh.get_editor_property("body_setup"), collision_trace_flag=flag)


def import_skeletal(manifest, folder, package, materials):
    name = "SK_" + legal(manifest["name"])
    mesh = import_fbx(
        folder / manifest["model"], package, name, True, manifest["frame_rate"], import_morph_targets=True
    )
    slots = list(mesh.get_editor_property("materials"))
    for slot in slots:
        if material := materials.get(legal(str(slot.get_editor_property("material_slot_name")))):
            changed(slot, material_interface=material)
    levels = list(mesh.get_editor_property("lod_info"))
    for index, size in enumerate(screen_sizes(manifest, mesh)[: len(levels)]):
        changed(levels[index], screen_size=unreal.PerPlatformFloat(size))
    changed(mesh, materials=slots, lod_info=levels)


if __name__ == "__main__":
    main(Path(__file__).resolve().parent, sys.argv[1].rstrip("/") if len(sys.argv) > 1 else "/Game/Polykiln")
