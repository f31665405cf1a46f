from dataclasses import replace

import numpy as np
import pytest
from built_scenes import at, card, polygons
from model_files import at_corners, written
from numpy.testing import assert_allclose
from played_fbx import at_level, gap, played
from posed_assets import opened, posed
from rigged_scenes import arm, tube, turning
from scipy.spatial.transform import Rotation, Slerp

from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute, Morph
from polykiln.core.parallel import using_threads
from polykiln.core.rig import Channel, Clip, Rig
from polykiln.core.scene import Node, Scene
from polykiln.formats.fbx.curves import MAX_TURN_ERROR_DEG, straight_keys
from polykiln.formats.images import decode_image
from polykiln.formats.reading import read_scene
from polykiln.formats.writing import encode_scene

SMALL = tube(8, 5)
TRIANGLE = polygons([[1, 0, 0], [0, 1, 0], [0, 0, 1]], [[0, 1, 2]], -1)


def turned(degrees, **more):
    matrix = at(**more)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix() @ matrix[:3, :3]
    return matrix


def moving(*channels):
    return Scene((Node("part", mesh=0),), (TRIANGLE,), rig=Rig(clips=(Clip("go", channels),)))


def under(matrix, scene):
    nodes = (replace(node, parent=0 if node.parent is None else node.parent + 1) for node in scene.nodes)
    return replace(scene, nodes=(Node("top", None, matrix), *nodes), rig=scene.rig.renumbered(lambda node: node + 1))


def with_levels():
    scene, coarse = arm(shape=SMALL), arm(shape=tube(4, 3))
    meshes = tuple(
        replace(mesh, morphs=(Morph("fat", mesh.positions * np.float32([1, 0, 1]), default_weight=0.25),))
        for mesh in (*scene.meshes, *coarse.meshes)
    )
    clip = Clip("flex", (turning(1, 170), Channel(2, "weights", np.float32([0, 1]), np.float32([[0], [1]]))))
    nodes = (*scene.nodes[:2], replace(scene.nodes[2], lods=(1,)))
    return replace(scene, nodes=nodes, meshes=meshes, rig=replace(scene.rig, clips=(clip,)), screen_coverages=(0.4, 0))


RIGS = {
    "plain": with_levels,
    "under a turned and scaled root": lambda: under(turned([-90, 0, 30], x=2, scale=(3, 3, 3)), with_levels()),
    "under an uneven scale": lambda: under(turned([10, 20, 30], scale=(1, 2, 3)), with_levels()),
    "under a shear": lambda: under(at(scale=(1, 2, 1)) @ turned([0, 0, 40]), with_levels()),
    "mirrored": lambda: under(at(scale=(-1, 1, 1)), with_levels()),
    "far away": lambda: replace(with_levels(), origin=np.array([500_000.0, 0, 20])),
}


@pytest.mark.parametrize("rig", RIGS)
def test_every_level_is_posed_as_in_the_glb(tmp_path, rig):
    scene, moments = RIGS[rig](), [(None, 0), ("flex", 0.31), ("flex", 0.77), ("flex", 1)]
    glb, fbx = opened(written(scene, tmp_path / "a.glb")), played(written(scene, tmp_path / "a.fbx"), moments)
    assert (fbx["clips"], fbx["warnings"]) == ({"flex": 1}, [])
    for moment, pose in zip(moments, fbx["poses"], strict=True):
        for level in range(2):
            positions, faces = posed(glb, *moment, level=level)
            assert gap(at_level(pose, level), positions[faces]) < 1e-3


def test_levels_are_a_group_with_thresholds(tmp_path):
    nothing = polygons(np.zeros((0, 3)), np.zeros((0, 3)))
    nodes = (Node("rock", mesh=0, lods=(0, 1)), Node("moss", parent=0, mesh=0))
    scene = Scene(nodes, (TRIANGLE, nothing), screen_coverages=(0.5, 0.125, 0))
    found = played(written(scene, tmp_path / "a.fbx"))["nodes"]
    assert found["rock"]["children"] == ["rock_levels", "moss"]
    assert found["rock_levels"]["children"] == ["rock_LOD0", "rock_LOD1", "rock_LOD2"]
    assert found["rock_levels"]["percentages"] == [100, 50, 12.5]
    assert found["rock_LOD2"]["kind"] == "EMPTY"
    assert found["moss"]["mesh"] == found["rock_LOD0"]["mesh"]


def test_a_step_holds_and_a_cubic_curves(tmp_path):
    step = Channel(0, "translation", np.float32([0, 1, 2]), np.float32([[0, 0, 0], [5, 0, 0], [7, 0, 0]]), "step")
    # With level tangents, it is 1 + 3t² - 2t³.
    eased = Channel(0, "scale", np.float32([0, 1]), np.float32([0, 1, 0, 0, 2, 0])[:, None].repeat(3, 1), "cubic")
    path = written(moving(step, eased), tmp_path / "a.fbx")
    poses = played(path, [("go", seconds) for seconds in (0.25, 0.99, 1, 1.9, 2)])["poses"]
    assert_allclose([pose["part"][0, 0, 0] for pose in poses], [1.15625, 1.999702, 7, 7, 9], atol=5e-4)


def test_two_keys_at_one_time_are_a_jump():
    channel = Channel(0, "translation", np.float32([0, 1, 1, 2]), np.float32([[0], [1], [5], [6]]).repeat(3, 1))
    seconds, values = straight_keys(channel)
    assert_allclose(np.interp([0.5, 1.5], seconds, values[:, 0]), [0.5, 5.5])


TURNS = {
    "two whole turns": Rotation.from_euler("x", np.arange(0, 721, 120)[:, None], degrees=True),
    "through the pole": Rotation.from_euler("y", np.arange(0, 361, 60)[:, None], degrees=True),
    "beside the pole": Rotation.from_euler("yx", [[40, 0.01], [140, 0.01]], degrees=True),
    "at the pole": Rotation.from_euler("xy", [[0, 90], [100, 90], [200, 90]], degrees=True),
    "at random": Rotation.from_quat(np.random.default_rng(3).standard_normal((30, 4))),
}


@pytest.mark.parametrize("turns", TURNS)
def test_euler_curves_follow_the_shortest_arc(turns):
    keys = TURNS[turns].as_quat() * np.resize([1, -1], len(TURNS[turns]))[:, None]
    times = np.arange(len(keys))
    seconds, angles = straight_keys(Channel(0, "rotation", np.float32(times), np.float32(keys)))
    probes = np.linspace(0, times[-1], 20_001)
    between = np.transpose([np.interp(probes, seconds, np.float32(column)) for column in angles.T])
    errors = Rotation.from_euler("xyz", between, degrees=True) * Slerp(times, TURNS[turns])(probes).inv()
    assert np.degrees(errors.magnitude()).max() < 1.5 * MAX_TURN_ERROR_DEG


def test_the_frame_rate_is_that_of_the_keys(tmp_path):
    keys = Channel(0, "translation", np.arange(9, dtype=np.float32) / 24, np.zeros((9, 3), np.float32))
    assert played(written(moving(keys), tmp_path / "a.fbx"))["frame_rate"] == 24


def test_a_normal_mapped_mesh_gets_a_frame_that_points_right_and_up(tmp_path):
    bumps = Texture(Image("bumps", pixels=np.full((2, 2, 3), 128, np.uint8)))
    mesh = card()
    mesh = replace(mesh, uv_sets=(*mesh.uv_sets, Attribute(np.float32([[0.5, 0.25]] * 4))))
    path = written(Scene((Node("card", mesh=0),), (mesh,), (Material("m", normal_texture=bumps),)), tmp_path / "a.fbx")
    found = played(path)
    node = found["nodes"]["card"]
    assert_allclose([node[name] for name in ("tangent", "bitangent", "normal")], np.eye(3)[:, None].repeat(6, 1))
    assert_allclose(node["uvs"][0], found["poses"][0]["card"].reshape(-1, 3)[:, :2])
    assert_allclose(node["uvs"][1], [[0.5, 0.75]] * 6)
    assert node["materials"] == [("m", {"NormalMap": "a_normal.png"})]


def test_polygons_colours_and_materials_read_back(tmp_path):
    pixels = np.uint8([[[200, 10, 10]]])
    texture = Texture(
        Image("red", pixels=pixels), wrap=("clamp", "repeat"), offset=(0.1, 0.2), rotation=0.3, scale=(2, 3)
    )
    materials = Material("red", base_color_texture=texture), Material("glass", (0, 0.5, 1, 0.25), alpha_mode="blend")
    mesh = replace(
        card(),
        corners=np.int32([0, 1, 2, 3, 0, 2, 1, 1, 2, 3]),
        face_starts=np.int32([0, 4, 7, 10]),
        material_ids=np.int32([1, 0, -1]),
    )
    painted = replace(TRIANGLE, colors=Attribute(np.float32([[0.5, 0.25, 0, 0.5]] * 3)))
    scene = Scene((Node("a", mesh=0), Node("b", mesh=1)), (mesh, painted), materials)
    back = read_scene(written(scene, tmp_path / "a.fbx"))
    assert back.meshes[0].face_starts.tolist() == [0, 4, 7, 10]
    assert back.meshes[0].positions.tolist() == mesh.positions.tolist()
    assert_allclose(at_corners(back.meshes[1], back.meshes[1].colors), painted.colors.values, atol=1e-4)
    glass, red, default = (back.materials[number] for number in back.meshes[0].material_ids)
    assert (glass.name, red.name, default.name) == ("glass", "red", "default")
    assert_allclose([*glass.base_color, glass.roughness], [0, 0.5, 1, 0.25, 0.6], atol=1e-6)
    own = red.base_color_texture
    assert (decode_image(own.image).tolist(), own.wrap) == (pixels.tolist(), texture.wrap)
    assert_allclose([*own.offset, own.rotation, *own.scale], [0.1, 0.2, 0.3, 2, 3], atol=1e-6)


def test_extras_are_user_properties_and_cannot_move_the_node(tmp_path):
    extras = {"on": True, "hits": 3, "mass": 2.5, "tag": 'a "b"\n', "at": [1, 2, 3], "more": {"a": [1]}, "id": 2**40}
    node = Node("a\0\1Geometry", mesh=0, extras=extras | {"Lcl Translation": [9, 9, 9]})
    (back,) = read_scene(written(Scene((node,), (TRIANGLE,)), tmp_path / "a.fbx")).nodes
    assert back.extras == extras | {"more": '{"a": [1]}', "id": str(2**40), "user Lcl Translation": [9, 9, 9]}
    assert (back.name, back.parent_from_node.tolist()) == ("a  Geometry", np.eye(4).tolist())


def test_a_face_with_a_nan_vertex_is_left_out(tmp_path):
    mesh = polygons([*TRIANGLE.positions, [np.nan, 0, 0]], [[0, 1, 3], [0, 1, 2]], -1)
    (pose,) = played(written(Scene((Node("a", mesh=0),), (mesh,)), tmp_path / "a.fbx"))["poses"]
    assert_allclose(pose["a"], [TRIANGLE.positions])


def test_a_joint_keeps_its_name_from_a_mesh_that_shares_it(tmp_path):
    scene = under(np.eye(4), arm(shape=SMALL))
    scene = replace(scene, nodes=(replace(scene.nodes[0], name="elbow"), *scene.nodes[1:]))
    found = played(written(scene, tmp_path / "a.fbx"))["nodes"]
    assert (found["elbow"]["kind"], found["elbow_2"]["kind"]) == ("BONE", "EMPTY")


def test_the_bytes_are_the_same_on_any_number_of_threads():
    with using_threads(1):
        first = encode_scene(with_levels(), "a.fbx")
    with using_threads(3):
        assert encode_scene(with_levels(), "a.fbx") == first
