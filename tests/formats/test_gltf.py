import struct

import DracoPy
import meshopt
import numpy as np
import pytest
from model_files import SQUARE, TRIANGLE, Gltf, image_file, read, refusal, rich_gltf, saved, world_triangles

from polykiln.formats.glb_writer import encode_glb
from polykiln.formats.images import decode_image
from polykiln.formats.reading import referenced_files


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.glb"


def test_a_buffer_may_be_inside_embedded_or_beside(path):
    file, text_path = Gltf(), path.with_suffix(".gltf")
    beside = saved(path.with_name("my data.bin"), file.data)
    for scene in (read(path, file.glb()), read(text_path, file.text()), read(text_path, file.text("my%20data.bin"))):
        assert world_triangles(scene).tolist() == [TRIANGLE.tolist()]
    assert referenced_files(text_path) == [beside]


def test_an_address_is_only_a_name_to_look_for_beside_the_model(path):
    file, path = Gltf(), path.with_suffix(".gltf")
    assert "was not found" in refusal(path, file.text("https://models.invalid/data.bin"))
    assert all(each.is_relative_to(path.parent) for each in referenced_files(path))
    saved(path.with_name("data.bin"), file.data)
    assert len(world_triangles(read(path, path.read_bytes()))) == 1


def test_nodes_keep_names_extras_and_transforms(path):
    file = Gltf()
    file.json["nodes"] = [
        {"name": "child", "mesh": 0, "scale": [-2, 1, 1], "extras": {"mass": 3}},
        {"name": "parent", "children": [0], "translation": [0, 0, 5e6], "rotation": [0, 0, 0.5**0.5, 0.5**0.5]},
        {"name": "elsewhere", "mesh": 0},
    ]
    file.json["scenes"] = [{"nodes": [1], "name": "level", "extras": [1]}]
    scene = read(path, file.glb())
    assert [(each.name, each.parent, each.extras) for each in scene.nodes] == [
        ("parent", None, None),
        ("child", 0, {"mass": 3}),
    ]
    assert (scene.name, scene.extras) == ("level", [1])
    np.testing.assert_allclose(world_triangles(scene)[0], [[0, 0, 5e6], [0, -2, 5e6], [-1, 0, 5e6]], 0, 1e-9)


def test_a_matrix_is_stored_by_columns(path):
    file = Gltf()
    file.json["nodes"][0]["matrix"] = [1, 0, 0, 0, 3, 1, 0, 0, 0, 0, 1, 0, 7, 8, 9, 1]
    assert world_triangles(read(path, file.glb()))[0, 2].tolist() == [10, 9, 9]


def test_a_long_chain_of_nodes_in_a_file_with_no_scene(path):
    file = Gltf()
    file.json["nodes"] = [{"children": [index + 1], "translation": [1, 0, 0]} for index in range(1500)] + [{"mesh": 0}]
    del file.json["scenes"]
    assert world_triangles(read(path, file.glb()))[0, 0, 0] == 1500


@pytest.mark.parametrize(("mode", "corners"), [(5, [0, 1, 2, 1, 3, 2]), (6, [1, 2, 0, 2, 3, 0])])
def test_strips_and_fans(path, mode, corners):
    file = Gltf(SQUARE)
    file.primitive["mode"] = mode
    assert read(path, file.glb()).meshes[0].corners.tolist() == corners


def test_quantised_and_interleaved_attributes(path):
    rows = np.array([[0, 0, 0, 9, 0, -1], [32767, 0, 0, 9, 0, 0], [0, -32768, 0, 9, -1, 0]], np.int16)
    file = Gltf()
    view = {"bufferView": file.view(rows.tobytes(), byteStride=12), "count": 3, "normalized": True}
    file.primitive["attributes"] = {
        "POSITION": file.add("accessors", view | {"componentType": 5122, "type": "VEC3"}),
        "TEXCOORD_0": file.accessor(np.array([[7, 8]] * 3, np.uint8)),
        "TEXCOORD_1": file.add("accessors", view | {"componentType": 5123, "type": "VEC2", "byteOffset": 8}),
    }
    (mesh,) = read(path, file.glb()).meshes
    assert mesh.positions.tolist() == [[0, 0, 0], [1, 0, 0], [0, -1, 0]]
    assert [uvs.values.tolist() for uvs in mesh.uv_sets] == [[[7, 8]] * 3, [[0, 1], [0, 0], [1, 0]]]


def test_primitives_join_with_only_the_vertices_that_they_use(path):
    file = Gltf(SQUARE, [1, 2, 3])
    attributes = {"POSITION": 0, "COLOR_0": file.accessor(np.array([[255, 0, 0, 51]] * 4, np.uint8), normalized=True)}
    second = {"attributes": attributes, "indices": file.accessor(np.uint8([0, 1, 3])), "material": 0}
    file.json["meshes"][0]["primitives"] += [second, {"attributes": {"POSITION": 0}, "mode": 1}]
    file.json["materials"] = [{}]
    scene = read(path, file.glb())
    (mesh,) = scene.meshes
    assert mesh.positions[mesh.corners].tolist() == SQUARE[[1, 2, 3, 0, 1, 3]].tolist() and len(mesh.positions) == 6
    np.testing.assert_allclose(mesh.colors.values, [[1, 1, 1, 1]] * 3 + [[1, 0, 0, 0.2]] * 3)
    assert (mesh.material_ids.tolist(), scene.warnings) == ([-1, 0], ("Points and lines were left out.",))


def test_instances_become_nodes_that_share_a_mesh(path):
    file = Gltf()
    attributes = {"TRANSLATION": file.accessor([[0, 0, 1], [0, 0, 2]]), "SCALE": file.accessor([[1, 1, 1], [3, 3, 3]])}
    file.json["nodes"][0] |= {
        "scale": [1, 1, 10],
        "extensions": {"EXT_mesh_gpu_instancing": {"attributes": attributes}},
    }
    scene = read(path, file.glb())
    assert world_triangles(scene)[:, 1].tolist() == [[1, 0, 10], [3, 0, 20]] and len(scene.meshes) == 1


def test_draco(path):
    file = Gltf(SQUARE * 0, [0] * 6)
    data = DracoPy.encode(SQUARE, np.array([[0, 1, 2], [0, 2, 3]]), generic_attributes={7: SQUARE[:, :2].copy()})
    position_id = DracoPy.decode(data).get_attribute_by_type(DracoPy.AttributeType.POSITION)["unique_id"]
    file.primitive["attributes"]["TEXCOORD_0"] = file.accessor(np.zeros((4, 2), np.float32))
    packed = {"bufferView": file.view(data), "attributes": {"POSITION": position_id, "TEXCOORD_0": 7}}
    file.primitive["extensions"] = {"KHR_draco_mesh_compression": packed}
    (mesh,) = read(path, file.glb()).meshes
    assert sorted(mesh.positions.round(3).tolist()) == sorted(SQUARE.tolist()) and mesh.face_count == 2
    np.testing.assert_allclose(mesh.uv_sets[0].values, mesh.positions[:, :2], atol=1e-3)
    file.json["bufferViews"][-1]["byteLength"] //= 2
    assert "Draco" in refusal(path, file.glb())


@pytest.mark.parametrize("name", ["EXT_meshopt_compression", "KHR_meshopt_compression"])
def test_meshopt(path, name):
    file = Gltf(TRIANGLE * 0)
    data = meshopt.encode_gltf_buffer(meshopt.encode_filter_exp(TRIANGLE, 16), "ATTRIBUTES")
    packed = file.json["bufferViews"][file.view(data)]
    packed |= {"count": 3, "byteStride": 12, "mode": "ATTRIBUTES", "filter": "EXPONENTIAL"}
    file.json["bufferViews"][0]["extensions"] = {name: packed}
    assert world_triangles(read(path, file.glb())).tolist() == [TRIANGLE.tolist()]
    for count in (300, 700_000_000):
        packed["count"] = count
        assert "meshopt" in refusal(path, file.glb())


def test_materials(path):
    file = Gltf()
    sampler = file.add("samplers", {"wrapS": 33071, "wrapT": 33648, "magFilter": 9728})
    moved = {"KHR_texture_transform": {"offset": [0.5, 0], "rotation": 1, "scale": [2, 3], "texCoord": 1}}
    reference = {"index": file.texture(image_file([[9]]), sampler=sampler), "extensions": moved}
    extensions = {
        "KHR_materials_emissive_strength": {"emissiveStrength": 4},
        "KHR_materials_sheen": {"sheenColorTexture": {"index": 0}, "sheenRoughnessFactor": 0.5},
    }
    file.json["materials"] = [
        {},
        {"normalTexture": reference | {"scale": 2}, "emissiveFactor": [1, 0.5, 0], "extensions": extensions},
        {"alphaMode": "MASK", "alphaCutoff": 0.2, "doubleSided": True, "extensions": {"KHR_materials_unlit": {}}},
        {"extensions": {"KHR_materials_pbrSpecularGlossiness": {"diffuseFactor": [1, 0, 0, 1]}}},
    ]
    default, bumpy, leaf, glossy = read(path, file.glb()).materials
    assert (default.metallic, default.roughness, default.double_sided) == (1, 1, False)
    texture = bumpy.normal_texture
    assert (texture.uv_set, texture.wrap, texture.nearest) == (1, ("clamp", "mirror"), True)
    assert (texture.offset, texture.rotation, texture.scale) == ((0.5, 0), 1, (2, 3))
    assert (bumpy.normal_scale, bumpy.emissive) == (2, (4, 2, 0))
    assert bumpy.extensions["KHR_materials_sheen"]["sheenColorTexture"].image is texture.image
    assert (leaf.alpha_mode, leaf.alpha_cutoff, leaf.double_sided, leaf.unlit) == ("mask", 0.2, True, True)
    assert (glossy.base_color, glossy.metallic, glossy.roughness) == ((1, 0, 0, 1), 0, 0)


def test_webp_is_read_and_ktx2_is_named(path):
    file = Gltf()
    source = {"source": file.add("images", {"bufferView": file.view(image_file([[[1, 2, 3]]], "WEBP", lossless=True))})}
    file.json["textures"] = [{"extensions": {name: source}} for name in ("EXT_texture_webp", "KHR_texture_basisu")]
    file.json["extensionsRequired"] = ["EXT_texture_webp", "KHR_texture_basisu"]
    file.json["materials"] = [{"occlusionTexture": {"index": 0}, "normalTexture": {"index": 1}}]
    scene = read(path, file.glb())
    assert decode_image(scene.materials[0].occlusion_texture.image)[0, 0, :3].tolist() == [1, 2, 3]
    assert scene.materials[0].normal_texture is None and any("KTX2" in each for each in scene.warnings)


def test_rig_morphs_and_levels(path):
    scene = read(path, rich_gltf().glb())
    (mesh,), (skeleton,), (clip,) = scene.meshes, scene.rig.skeletons, scene.rig.clips
    assert [scene.nodes[joint].name for joint in skeleton.joints] == ["hip", "knee"]
    assert (scene.nodes[0].skeleton, scene.nodes[0].lods, len(scene.nodes)) == (0, (0,), 3)
    assert mesh.skin.weights[3].tolist() == [0.5, 0.5, 0, 0]
    assert (mesh.morphs[0].name, mesh.morphs[0].default_weight, mesh.extras) == ("smile", 0.5, None)
    assert mesh.morphs[0].positions[:, 2].tolist() == [0, 2, 0, 0]
    assert (clip.name, clip.channels[0].node, clip.channels[0].values[:, 1].tolist()) == ("kick", 2, [4, 5])


def test_joints_outside_the_scene_still_pose_the_mesh(path):
    file = rich_gltf()
    file.json["scenes"][0]["nodes"] = [0]
    scene = read(path, file.glb())
    assert [scene.nodes[joint].name for joint in scene.rig.skeletons[0].joints] == ["hip", "knee"]


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (("nodes", 2, "children"), [1], "cycle"),
        (("nodes", 0, "children"), [0], "cycle"),
        (("nodes", 0, "children"), [2], "two parents"),
        (("nodes", 0, "mesh"), 9, "number 9 of 1 meshes"),
        (("nodes", 0, "mesh"), -1, "'-1' where an index"),
        (("nodes", 2, "scale"), [1, float("nan"), 1], "'scale' is not 3 finite"),
        (("accessors", 0, "count"), 2_000_000_000, "the limit is"),
        (("accessors", 0, "count"), 200_000_000, "cannot hold"),
        (("accessors", 0, "count"), 3, "vertex 3 of 3"),
        (("accessors", 0), {"componentType": 5126, "count": 700_000_000, "type": "VEC3"}, "has no data"),
        (("accessors", 2, "count"), 3, "3 rows where 4"),
        (("accessors", 0, "type"), "VEC2", "wrong size"),
        (("bufferViews", 0, "byteLength"), 10**6, "buffer that ends"),
        (("skins", 0, "joints"), [1], "joint 1 of 1"),
        (("skins", 0, "joints"), [1, 1], "a joint twice"),
        (("meshes", 0, "primitives", 0, "mode"), 0, "points but no faces"),
        (("meshes", 0, "primitives"), 7, "glTF's rules"),
        (("asset", "version"), "1.0", "version '1.0'"),
        (("extensionsRequired",), ["ACME_magic"], "requires 'ACME_magic'"),
    ],
)
def test_faults_are_named(path, place, value, cause):
    file = rich_gltf()
    holder = file.json
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    assert cause in refusal(path, file.glb())


def test_extras_that_nest_without_end(path):
    file = Gltf()
    file.json["nodes"][0]["extras"] = "deep"
    for depth in (100, 100_000):
        assert refusal(path.with_suffix(".gltf"), file.text().replace('"deep"', "[" * depth + "]" * depth))


def test_instances_count_towards_the_limit_before_any_is_read(path):
    file = Gltf(indices=[0, 1, 2] * 1000)
    attributes = {"TRANSLATION": file.accessor([[0, 0, 0]], count=300_000)}
    file.json["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}
    assert "300,000,000 triangles" in refusal(path, file.glb())


def test_damaged_containers(path):
    whole = Gltf().glb()
    assert f"promises {len(whole)} bytes" in refusal(path, whole[:-5])
    assert "version '1'" in refusal(path, whole[:4] + struct.pack("<I", 1) + whole[8:])
    assert "JSON is cut short" in refusal(path.with_suffix(".gltf"), Gltf().text()[:-20])
    assert "not glTF" in refusal(path.with_suffix(".gltf"), '{"name": "package"}')


def test_a_later_minor_version_is_read_unless_the_file_demands_it(path):
    file = Gltf()
    for asset in ({"version": "2.1"}, {"version": "2.1", "minVersion": "2.0"}):
        file.json["asset"] = asset
        assert len(world_triangles(read(path, file.glb()))) == 1
    file.json["asset"]["minVersion"] = "2.1"
    assert "glTF version '2.1'" in refusal(path, file.glb())


def test_morphed_uvs_are_not_dropped_in_silence(path):
    file = Gltf()
    file.primitive["attributes"]["TEXCOORD_0"] = uvs = file.accessor(TRIANGLE[:, :2])
    file.primitive["targets"] = [{"TEXCOORD_0": uvs}] * 2
    assert set(read(path, file.glb()).warnings) == {"What morph targets do to UVs and colours was left out."}


def test_a_spline_of_one_key_is_written_as_that_keys_value(path):
    file = Gltf()
    keys = {"input": file.accessor([0.0]), "output": file.accessor([[9, 9, 9], [1, 2, 3], [9, 9, 9]])}
    channel = {"sampler": 0, "target": {"node": 0, "path": "translation"}}
    file.add("animations", {"samplers": [keys | {"interpolation": "CUBICSPLINE"}], "channels": [channel]})
    (written,) = read(path, encode_glb(read(path, file.glb()), reorder=False).data).rig.clips[0].channels
    assert (written.interpolation, written.values.tolist()) == ("step", [[1, 2, 3]])
