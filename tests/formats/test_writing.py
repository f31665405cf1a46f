import json
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from model_files import SQUARE, at_corners, image_file, read, rich_gltf, world_triangles, written

from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.rig import Channel, Clip, Rig
from polykiln.core.scene import Node, Scene
from polykiln.formats.glb_writer import encode_glb
from polykiln.formats.gltf.builder import labelled
from polykiln.formats.images import decode_image
from polykiln.formats.reading import read_scene
from polykiln.formats.writing import encode_scene, losses

SUFFIXES = [".glb", ".obj", ".ply"]
RANDOM = np.random.default_rng(1)
TWO_TRIANGLES = PolyMesh(positions=SQUARE, corners=np.int32([0, 1, 2, 0, 2, 3]))
MAPPED = replace(TWO_TRIANGLES, uv_sets=(Attribute(SQUARE[:, :2].copy()),), material_ids=np.int32([0, 0]))


def scene_of(mesh, *materials, **fields):
    return Scene((Node("part", mesh=0),), (mesh,), materials, **fields)


def texture_of(pixels, **fields):
    return Texture(Image("map", pixels=np.uint8(pixels)), **fields)


def json_of(glb):
    return json.loads(glb[20 : 20 + int.from_bytes(glb[12:16], "little")])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_corners_keep_their_attributes(tmp_path, suffix):
    rows = RANDOM.random((6, 3), np.float32)
    mesh = replace(
        TWO_TRIANGLES,
        positions=RANDOM.standard_normal((4, 3), np.float32) * np.float32([1e-6, 1, 1e6]),
        normals=Attribute(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.int32([0, 0, 1, 2, 3, 3])),
        uv_sets=(Attribute(rows[:, :2].copy(), np.int32([5, 4, 3, 2, 1, 0])),),
        colors=Attribute(rows, np.int32([0, 0, 0, 1, 1, 1])),
    )
    (back,) = read_scene(written(scene_of(mesh), tmp_path / f"a{suffix}")).meshes
    assert back.positions[back.corners].tolist() == mesh.positions[mesh.corners].tolist()
    np.testing.assert_allclose(at_corners(back, back.normals), at_corners(mesh, mesh.normals), atol=1e-7)
    np.testing.assert_allclose(at_corners(back, back.uv_sets[0]), at_corners(mesh, mesh.uv_sets[0]), atol=1e-7)
    np.testing.assert_allclose(at_corners(back, back.colors), at_corners(mesh, mesh.colors), atol=0.005)


@pytest.mark.parametrize("suffix", [".obj", ".ply"])
@pytest.mark.parametrize("sizes", [[4, 4], [3, 5, 4], [3, 300]])
def test_polygons_stay_whole(tmp_path, suffix, sizes):
    starts = np.cumsum([0, *sizes], dtype=np.int32)
    corners = RANDOM.permutation(starts[-1]).astype(np.int32)
    mesh = PolyMesh(positions=RANDOM.random((starts[-1], 3), np.float32), corners=corners, face_starts=starts)
    (back,) = read_scene(written(scene_of(mesh), tmp_path / f"a{suffix}")).meshes
    assert (back.corners.tolist(), back.face_starts.tolist()) == (corners.tolist(), starts.tolist())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_trimesh_finds_mirrored_and_sheared_instances_solid(tmp_path, suffix):
    box = trimesh.creation.box()
    mesh = PolyMesh(positions=np.float32(box.vertices), corners=np.int32(box.faces).ravel())
    sheared = np.array([[1, 0.5, 0, 10], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    nodes = (Node("a", None, sheared, 0), Node("b", 0, np.diag([-3.0, 1, 1, 1]), 0))
    loaded = trimesh.load_mesh(written(Scene(nodes, (mesh,)), tmp_path / f"a{suffix}"), process=False)
    assert loaded.volume == pytest.approx(1 + 3)
    np.testing.assert_allclose(loaded.bounds, [[8.25, -0.5, -0.5], [11.75, 0.5, 0.5]], atol=1e-6)


@pytest.mark.parametrize("suffix", [".obj", ".ply"])
def test_normals_follow_a_mirror_that_stretches(tmp_path, suffix):
    mesh = replace(TWO_TRIANGLES, normals=Attribute(np.float32([[0.6, 0, 0.8]] * 4)))
    scene = Scene((Node("a", None, np.diag([-3.0, 1, 4, 1]), 0),), (mesh,))
    (back,) = read_scene(written(scene, tmp_path / f"a{suffix}")).meshes
    np.testing.assert_allclose(back.normals.values[0], [-(0.5**0.5), 0, 0.5**0.5], atol=1e-6)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_far_origin_loses_nothing(tmp_path, suffix):
    scene = scene_of(replace(TWO_TRIANGLES, positions=SQUARE * np.float32(0.123)), origin=np.array([5e5, 0, 4e6]))
    back = read_scene(written(scene, tmp_path / f"a{suffix}"))
    np.testing.assert_allclose(world_triangles(back), world_triangles(scene), rtol=0, atol=1e-7)


@pytest.mark.parametrize("suffix", [".glb", ".obj"])
def test_plain_materials(tmp_path, suffix):
    glass = Material("old glass", (0.5, 0.25, 1, 0.75), None, 0.5, 0.25, emissive=(4, 2, 0), alpha_mode="blend")
    scene = scene_of(replace(TWO_TRIANGLES, material_ids=np.int32([0, -1])), glass)
    back = read_scene(written(scene, tmp_path / f"my model{suffix}"))
    found = [replace(back.materials[index], double_sided=None) for index in back.meshes[0].material_ids]
    assert found == [glass, Material("default")]


def test_obj_maps_carry_their_factors(tmp_path):
    material = Material(
        base_color=(0.5, 1, 1, 1),
        base_color_texture=texture_of([[[255, 10, 20, 0], [0, 0, 0, 255]]]),
        alpha_mode="mask",
        metallic=0.5,
        roughness=1,
        metallic_roughness_texture=texture_of([[[0, 100, 200]]]),
        normal_texture=texture_of([[[128, 128, 255]]]),
    )
    (back,) = read_scene(written(scene_of(MAPPED, material), tmp_path / "a.obj")).materials
    assert decode_image(back.base_color_texture.image)[0, 0].tolist() == [188, 10, 20, 0] and back.alpha_mode == "mask"
    assert decode_image(back.metallic_roughness_texture.image)[0, 0, 1:].tolist() == [100, 100]
    assert decode_image(back.normal_texture.image).tolist() == [[[128, 128, 255]]]


@pytest.mark.parametrize("suffix", [".obj", ".ply"])
def test_each_texture_transform_moves_into_the_uvs(tmp_path, suffix):
    turned = texture_of([[1]], offset=(10, 20), rotation=np.pi / 2, scale=(2, 3))
    materials = Material(base_color_texture=turned), Material(base_color_texture=texture_of([[2]]))
    scene = scene_of(replace(MAPPED, material_ids=np.int32([0, 1])), *materials)
    back = read_scene(written(scene, tmp_path / f"a{suffix}"))
    (mesh,) = back.meshes
    expected = [[10, 20], [10, 18], [13, 18], [0, 0], [1, 1], [0, 1]]
    np.testing.assert_allclose(at_corners(mesh, mesh.uv_sets[0]), expected, atol=1e-5)
    assert [decode_image(back.materials[each].base_color_texture.image).item() for each in mesh.material_ids] == [1, 2]


def test_ply_paints_material_colours_on_vertices(tmp_path):
    scene = scene_of(replace(TWO_TRIANGLES, material_ids=np.int32([0, -1])), Material(base_color=(1, 0, 0, 1)))
    (back,) = read_scene(written(scene, tmp_path / "a.ply")).meshes
    np.testing.assert_allclose(at_corners(back, back.colors), [[1, 0, 0]] * 3 + [[1, 1, 1]] * 3, atol=1e-6)


def test_names_stay_text_and_stay_apart_in_an_obj(tmp_path):
    nodes = tuple(Node(name, mesh=0) for name in ("a\nf 1 1 1\\", "twin", "twin"))
    materials = Material("m\nKd 0 0 0"), Material("m\tKd 0 0 0", metallic=1)
    scene = Scene(nodes, (replace(TWO_TRIANGLES, material_ids=np.int32([0, 1])),), materials)
    back = read_scene(written(scene, tmp_path / "a.obj"))
    assert [node.name for node in back.nodes] == ["a f 1 1 1", "twin", "twin_2"] and len(world_triangles(back)) == 6
    assert [(each.base_color[0], each.metallic) for each in back.materials] == [(1, 0), (1, 1)]


@pytest.mark.parametrize("suffix", [".obj", ".ply"])
def test_a_rig_is_frozen_at_rest_and_named_as_lost(tmp_path, suffix):
    scene = read(tmp_path / "a.glb", rich_gltf().glb())
    (back,) = read_scene(written(scene, tmp_path / f"b{suffix}")).meshes
    assert back.positions.tolist() == [[0, 0, 0], [1, 0, 1], [1, 5, 0], [0, 3, 0]]
    assert "the rig, animations, morph targets, lower levels" in losses(scene, f"b{suffix}")[0]
    assert losses(scene, "b.glb") == losses(scene_of(TWO_TRIANGLES), f"b{suffix}") == []


def test_a_glb_that_is_read_back_is_written_the_same(tmp_path):
    foreign = read(tmp_path / "a.glb", rich_gltf().glb())
    first = written(read_scene(written(foreign, tmp_path / "b.glb")), tmp_path / "b.glb")
    assert encode_scene(read_scene(first), "b.glb")["b.glb"] == first.read_bytes()
    assert read_scene(first).rig.clips[0].name == "kick"


def test_animation_keys_at_one_time_are_moved_apart(tmp_path):
    channel = Channel(0, "scale", np.float32([-1, 1, 1, 1, 2]), np.ones((5, 3), np.float32))
    back = read_scene(written(scene_of(TWO_TRIANGLES, rig=Rig(clips=(Clip("jump", (channel,)),))), tmp_path / "a.glb"))
    assert back.rig.clips[0].channels[0].seconds.tolist() == [0, 1, 1 + 2**-23, 1 + 2**-22, 2]


def test_levels_hang_outside_the_scene_and_read_back(tmp_path):
    coarse = replace(TWO_TRIANGLES, corners=np.int32([0, 1, 2]))
    node = Node("rock", None, np.diag([2.0, 2, 2, 1]), 0, lods=(1,), extras={"mass": 3})
    glb = encode_glb(Scene((node,), (TWO_TRIANGLES, coarse), screen_coverages=(0.25, 0)), reorder=True)
    assert [(level.triangles, level.vertices) for level in glb.levels] == [(2, 4), (1, 3)]
    assert json_of(glb.data)["scenes"][0]["nodes"] == [0] and "extensionsRequired" not in json_of(glb.data)
    back = read(tmp_path / "a.glb", glb.data)
    (node,) = back.nodes
    assert (node.name, node.extras, back.screen_coverages) == ("rock", {"mass": 3}, (0.25, 0))
    assert [back.meshes[mesh].face_count for mesh in (node.mesh, *node.lods)] == [2, 1]


@pytest.mark.parametrize(("vertex_count", "component_type"), [(65_535, 5123), (65_538, 5125)])
def test_indices_are_short_while_they_can_be(vertex_count, component_type):
    mesh = PolyMesh(positions=np.zeros((vertex_count, 3), np.float32), corners=np.arange(vertex_count, dtype=np.int32))
    described = json_of(encode_glb(scene_of(mesh), reorder=False).data)
    assert described["accessors"][described["meshes"][0]["primitives"][0]["indices"]]["componentType"] == component_type


def test_a_glb_holds_only_png_and_jpeg(tmp_path):
    jpeg, bitmap = (Texture(Image("map", image_file([[[9, 8, 7]]], kind))) for kind in ("JPEG", "BMP"))
    scene = scene_of(MAPPED, Material(base_color_texture=jpeg, occlusion_texture=bitmap))
    (back,) = read_scene(written(scene, tmp_path / "a.glb")).materials
    assert back.base_color_texture.image.encoded == jpeg.image.encoded
    assert back.occlusion_texture.image.encoded.startswith(b"\x89PNG")
    assert decode_image(back.occlusion_texture.image).tolist() == [[[9, 8, 7]]]


def test_a_name_that_is_not_utf8_is_written_as_valid_text():
    assert labelled("caf\udce9") == {"name": "caf?"}
