"""Animation from separate files."""

from dataclasses import replace

import numpy as np
import pytest
from built_assets import build, save
from built_scenes import at
from coarse import coarse
from posed_assets import clip_names, opened, posed
from rigged_scenes import arm, bones, saved, tube, turning
from scipy.spatial.transform import Rotation

from polykiln import PolykilnError
from polykiln.cli.main import run
from polykiln.core.rig import Channel, Clip, Rig
from polykiln.core.scene import Node, Scene

pytestmark = pytest.mark.usefixtures("shared_stages")
NAMES = ("Hips", "Spine", "Head")


@pytest.fixture(autouse=True)
def _fewer_samples():
    with coarse("motion"):
        yield


def stepping(node, distance):
    return Channel(node, "translation", np.float32([0, 1]), np.float32([[0, 0, 0], distance]))


def turned(axis, degrees):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler(axis, degrees, degrees=True).as_matrix()
    return matrix


def clip_file(folder, name, nodes, *channels):
    return saved(folder, Scene(tuple(nodes), (), rig=Rig(clips=(Clip("mixamo.com", channels),))), name)


@pytest.fixture
def model(tmp_path):
    return saved(tmp_path, arm(NAMES, shape=tube(12, 6, length=3)))


def check_walk(model, tmp_path, clip):
    asset = build(model, tmp_path / "out", clips=[clip])
    walk = Clip("walk", (stepping(0, [0, 0, 2]), turning(1, 60)))
    wanted = build(saved(tmp_path, arm(NAMES, shape=tube(12, 6, length=3), clips=(walk,)), "b"), tmp_path / "out")
    assert clip_names(asset) == ["flex", "walk"]
    for seconds in (0.3, 1):
        assert posed(asset, "walk", seconds)[0] == pytest.approx(posed(wanted, "walk", seconds)[0], abs=1e-4)
    return asset


@pytest.mark.parametrize("prefix", ["", "mixamorig:", "mixamorig7_", "Armature|"])
def test_a_clip_pairs_by_name_and_takes_its_files_name(model, tmp_path, prefix):
    nodes = bones([prefix + name for name in NAMES])
    check_walk(model, tmp_path, clip_file(tmp_path, "knight@walk", nodes, stepping(0, [0, 0, 2]), turning(1, 60)))


def test_centimetres_under_a_scaled_root(model, tmp_path):
    nodes = [Node("Armature", parent_from_node=at(scale=(0.01,) * 3))]
    nodes += [replace(node, parent=index) for index, node in enumerate(bones(NAMES, unit=100))]
    check_walk(model, tmp_path, clip_file(tmp_path, "walk", nodes, stepping(1, [0, 0, 200]), turning(2, 60)))


def test_a_larger_character_of_another_build_that_rests_in_another_pose(model, tmp_path):
    nodes = bones(NAMES)
    nodes[1] = replace(nodes[1], parent_from_node=at(y=1.8) @ turned("x", 80))
    nodes[2] = replace(nodes[2], parent_from_node=at(y=2.25))
    size = np.mean([1 / 1.8, 1 / 2.25])
    check_walk(model, tmp_path, clip_file(tmp_path, "walk", nodes, stepping(0, [0, 0, 2 / size]), turning(1, 60)))


def test_joints_with_other_axes(model, tmp_path):
    """Their bones run along x."""
    nodes = [Node("Hips", None, turned("z", 90)), Node("Spine", 0, at(x=1)), Node("Head", 1, at(x=1))]
    check_walk(model, tmp_path, clip_file(tmp_path, "walk", nodes, stepping(0, [0, 0, 2]), turning(1, 60)))


def test_joints_that_the_model_lacks_are_named(model, tmp_path):
    clip = clip_file(tmp_path, "walk", bones([*NAMES, "Hat"]), stepping(0, [0, 0, 2]), turning(1, 60), turning(3, 9))
    assert check_walk(model, tmp_path, clip).report["warnings"] == [
        "walk.glb also moves joints that the model lacks: Hat."
    ]


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        (bones(["pelvis", "chest"]), "none of the nodes that it moves: chest"),
        ([Node("Hips"), Node("Spine", 0, at(x=1)), Node("Head", 1, at(x=1))], "other axes"),
    ],
)
def test_a_clip_for_another_rig_is_refused(model, tmp_path, nodes, cause):
    with pytest.raises(PolykilnError, match=f"walk.glb: .*{cause}"):
        build(model, tmp_path / "out", clips=clip_file(tmp_path, "walk", nodes, turning(1, 60)))


def test_a_file_with_no_animation_is_refused(model, tmp_path):
    with pytest.raises(PolykilnError, match=r"still\.glb: it holds no animation"):
        build(model, tmp_path / "out", clips=saved(tmp_path, arm(clips=()), "still"))


def test_the_command_takes_several_files_and_notices_a_change_in_one(model, tmp_path):
    paths = [clip_file(tmp_path, name, bones(NAMES), turning(1, 60)) for name in ("walk, slowly", "flex", "run")]
    words = ["build", model, "-o", tmp_path / "out", "--maps", "none", "--cache-dir", tmp_path / "cache"]
    words += ["--clips", paths[0], f"{paths[1]},{tmp_path}/r*.glb"]
    assert run(list(map(str, words))) == 0
    assert clip_names(opened(tmp_path / "out/scene.glb")) == ["flex", "walk, slowly", "flex.2", "run"]
    clip_file(tmp_path, "run", bones(NAMES), turning(1, -90))
    assert run(list(map(str, words))) == 0
    assert posed(opened(tmp_path / "out/scene.glb"), "run", 1)[0][:, 0].max() == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("name", ["RobotExpressive.glb", "kenney_character.fbx"])
def test_a_real_characters_own_clips_come_through_unchanged(corpus, tmp_path, name):
    path = corpus / "rigged" / name
    asset = build(path, tmp_path, clips=path, triangles=5000, maps="none")
    names = clip_names(asset)
    for own, added in zip(names[: len(names) // 2], names[len(names) // 2 :], strict=True):
        wanted = posed(asset, own, 0.37)[0]
        assert np.abs(posed(asset, added, 0.37)[0] - wanted).max() < 1e-3 * np.ptp(wanted)


def test_a_recipe_names_clips_beside_itself(model, tmp_path):
    clip_file(tmp_path, "walk", bones(NAMES), turning(1, 60))
    (tmp_path / "knight.toml").write_text('source = "scene.glb"\nclips = ["walk.glb"]')
    assert clip_names(build(tmp_path / "knight.toml", tmp_path / "out")) == ["flex", "walk"]
    assert clip_names(build(tmp_path / "knight.toml", tmp_path / "out", static=True)) == []


@pytest.mark.parametrize("placing", [at(x=3, y=1), at(z=2) @ turned("y", 90), at(scale=(-1, 1, 1))])
def test_a_clip_plays_where_the_model_stands_and_the_way_it_faces(tmp_path, placing):
    def standing(matrix, name, *clips):
        scene = arm(NAMES, shape=tube(12, 6, length=3), clips=clips)
        nodes = [replace(node, parent=index) for index, node in enumerate(scene.nodes[:3])]
        # A bone that points sideways, so that the rest pose has a heading.
        nodes = (Node("Armature", None, matrix), *nodes, Node("Tail", 1, at(x=1)), scene.nodes[3])
        rig = scene.rig.renumbered(lambda node: node + 1)
        binds = np.concatenate([rig.skeletons[0].joint_from_bind, [at(x=-1)]])
        rig = replace(rig, skeletons=(replace(rig.skeletons[0], joints=(1, 2, 3, 4), joint_from_bind=binds),))
        return saved(tmp_path, replace(scene, nodes=nodes, rig=rig), name)

    walk = Clip("walk", (stepping(0, [0, 0, 2]), turning(1, 60)))
    asset = build(standing(placing, "model"), tmp_path / "out", clips=standing(np.eye(4), "walk", walk))
    wanted = build(standing(placing, "wanted", walk), tmp_path / "out")
    assert posed(asset, "walk", 1)[0] == pytest.approx(posed(wanted, "walk", 1)[0], abs=1e-4)


def test_a_model_with_no_skeleton_is_told_of_rig(tmp_path):
    clip = clip_file(tmp_path, "walk", bones(NAMES), turning(1, 60))
    with pytest.raises(PolykilnError, match=r"no skeleton.*--rig"):
        build(save(tmp_path / "sculpt.ply", *tube()), tmp_path / "out", clips=clip)
