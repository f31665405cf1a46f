"""A rig through a build, played by a reader that shares no code with polykiln."""

from dataclasses import replace

import numpy as np
import pytest
from built_assets import blob, build, distances_to
from built_scenes import at, ball, card, polygons, uvs_at
from coarse import coarse
from posed_assets import clip_names, influences, joint_names, opened, posed, world_matrices
from rigged_scenes import PLAIN, arm, chain_skin, saved, tube, turning
from scipy.spatial import KDTree
from shapes import sheet

from polykiln import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import Morph, Skin
from polykiln.core.rig import Channel, Clip, Rig
from polykiln.core.scene import Node, Scene
from polykiln.formats.bind_pose import bind_pose
from polykiln.formats.reading import read_scene
from polykiln.pipeline.compare import compare
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.set_aside import set_aside

pytestmark = pytest.mark.usefixtures("shared_stages")


def gaps(source, asset, clip=None, seconds=0.0, *, level=0, morph=None):
    """From some of the source's posed vertices to the posed level."""
    points, _ = posed(opened(source), clip, seconds, morph=morph)
    positions, faces = posed(asset, clip, seconds, level=level, morph=morph)
    return distances_to(positions[faces], points[:: len(points) // 300 | 1])


def joints_in_use(asset, level):
    pairs = [influences(asset, primitive) for primitive, _, _ in asset.primitives(level)]
    return {joint_names(asset)[0][joint] for joints, weights in pairs for joint in joints[weights > 0]}


@pytest.mark.parametrize("options", [{}, {"keep_uvs": True}, {"mirror": "x"}, {"maps": "none"}, {"bake_lods": True}])
def test_a_straight_tube_still_bends_at_200_triangles_and_at_100(tmp_path, options):
    source = saved(tmp_path, arm())
    asset = build(source, tmp_path / "out", lods=2, **options)
    assert (clip_names(asset), joint_names(asset)) == (["flex"], [["shoulder", "elbow"]])
    # With no loop at the elbow, it would cut the corner by 0.7.
    assert gaps(source, asset, "flex", 1).max() < 0.03
    assert gaps(source, asset, "flex", 1, level=1).max() < 0.06


def test_with_no_clips_the_elbow_is_kept_all_the_same(tmp_path):
    asset = build(saved(tmp_path, arm(clips=()), "still"), tmp_path / "out")
    assert asset.report["levels"][0]["motion"]["clip"] is None
    asset.json["nodes"][1]["rotation"] = [0, 0, 0.5**0.5, 0.5**0.5]
    (positions, faces), (points, _) = posed(asset), posed(opened(saved(tmp_path, arm())), "flex", 1)
    assert distances_to(positions[faces], points[::7]).max() < 0.03


@coarse("comparison")
def test_the_report_and_compare_measure_the_motion_and_name_its_worst(tmp_path):
    clips = Clip("nod", (turning(1, 5),)), Clip("flex", (turning(1, 120),))
    source = saved(tmp_path, arm(clips=clips))
    asset = build(source, tmp_path / "out", influences=1)
    (points, faces), (level, level_faces) = posed(opened(source), "flex", 1), posed(asset, "flex", 1)
    reported = asset.report["levels"][0]["motion"]
    assert (reported["clip"], reported["seconds"]) == ("flex", 1)
    assert reported["max"] == pytest.approx(distances_to(level[level_faces], points).max(), rel=0.1)
    assert 0 < reported["mean"] < reported["percentile_99"] < reported["max"]
    both_ways = compare(source, tmp_path / "out/scene.glb", Observer())["motion"]
    inward = distances_to(points[faces], np.vstack([level, level[level_faces].mean(axis=1)])).max()
    assert both_ways["max"] == pytest.approx(max(inward, reported["max"]), rel=0.25)


@coarse("bounds")
def test_an_error_bound_holds_in_motion(tmp_path):
    source = saved(tmp_path, arm())
    asset = build(source, tmp_path / "out", triangles=None, max_error=0.01)
    assert asset.report["levels"][0]["triangles"] < 600
    assert gaps(source, asset, "flex", 1).max() <= 0.0105


def test_a_source_within_the_budget_moves_exactly_as_it_did(tmp_path):
    source = saved(tmp_path, arm(shape=tube(10, 6)))
    assert gaps(source, build(source, tmp_path / "out"), "flex", 0.6).max() < 1e-4


def test_a_rig_that_rests_off_its_bind_pose_bends_as_it_did(tmp_path):
    scene = arm()
    elbow = replace(
        scene.nodes[1], parent_from_node=at(y=1) @ [[0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    )
    source = saved(tmp_path, replace(scene, nodes=(scene.nodes[0], elbow, scene.nodes[2])))
    asset = build(source, tmp_path / "out")
    assert max(gaps(source, asset).max(), gaps(source, asset, "flex", 1).max()) < 0.03


def test_weights_sum_to_one_as_stored_and_copies_at_seams_share_weights_and_offsets(tmp_path):
    positions, _ = tube(120, length=3)
    swell = Morph("swell", np.float32(positions * [1, 0, 1] * np.sin(positions[:, 1:2])), np.float32(positions * 0))
    asset = build(saved(tmp_path, arm("abc", morphs=(swell,))), tmp_path / "out", lods=2)
    for level in range(2):
        ((primitive, _, _),) = asset.primitives(level)
        points, weights = (asset.accessor(primitive["attributes"][name]) for name in ("POSITION", "WEIGHTS_0"))
        assert (np.rint(weights * 65_535).sum(axis=1) == 65_535).all()
        rows = np.c_[points, *influences(asset, primitive), asset.accessor(primitive["targets"][0]["POSITION"])]
        assert len(np.unique(rows, axis=0)) == len(np.unique(points, axis=0)) < len(points)


def test_more_than_four_influences_are_cut_with_a_warning_or_kept_on_request(tmp_path):
    positions, faces = tube(12, 6, length=6)
    even = Skin(
        np.tile(np.arange(6, dtype=np.int32), (len(positions), 1)), np.full((len(positions), 6), 1 / 6, np.float32)
    )
    source = saved(tmp_path, arm("abcdef", shape=(positions, faces), skin=even))
    for asked, count in ((None, 4), (8, 6)):
        asset = build(source, tmp_path / "out", influences=asked)
        _, weights = influences(asset, next(asset.primitives())[0])
        assert weights[0] == pytest.approx([1 / count] * count + [0] * (-count % 4), abs=1e-4)
        assert any("--influences" in warning for warning in asset.report["warnings"]) == (asked is None)


def test_each_level_has_its_budgets_and_leaves_fold_into_their_parents(tmp_path):
    source = saved(tmp_path, arm("abcd"))
    asset = build(source, tmp_path / "out", triangles=800, lods=4, bones="4,3,2", influences="4,2,1")
    assert [sorted(joints_in_use(asset, level)) for level in range(4)] == [[*"abcd"], [*"abc"], [*"ab"], [*"ab"]]
    assert [(level["bones"], level["influences"]) for level in asset.report["levels"][1:]] == [(3, 2), (2, 1), (2, 1)]
    assert gaps(source, asset, "flex", 1, level=1).max() < 0.04


def test_the_leaf_that_moves_least_folds_first(tmp_path):
    scene = arm("abc", clips=(Clip("wave", (turning(1, 60), turning(2, 2))),))
    fork = replace(scene.nodes[2], parent=0, parent_from_node=at(y=2))
    source = saved(tmp_path, replace(scene, nodes=(*scene.nodes[:2], fork, scene.nodes[3])))
    assert joints_in_use(build(source, tmp_path / "out", bones=2), 0) == {"a", "b"}


def test_a_budget_below_the_number_of_roots_names_the_least(tmp_path):
    scene = arm()
    loose = replace(scene.nodes[1], parent=None)
    with pytest.raises(PolykilnError, match="at least 2 bones"):
        build(saved(tmp_path, replace(scene, nodes=(scene.nodes[0], loose, scene.nodes[2]))), tmp_path / "out", bones=1)


@pytest.fixture
def face(tmp_path):
    """A flat sheet, on which a morph raises one small bump."""
    flat = sheet(40)
    bump = np.exp(-np.sum((flat.positions - [0.1, 0, 0]) ** 2, axis=1, keepdims=True) / 0.002)
    offsets = np.float32(bump * (bump > 0.01) * [0, 0, 0.1])
    morphs = Morph("idle", 0 * offsets, default_weight=0.25), Morph("pout", offsets, 0 * offsets)
    talk = Clip("talk", (Channel(0, "weights", np.float32([0, 1]), np.float32([[0, 0], [0, 1]])),))
    mesh = polygons(flat.positions, flat.faces, morphs=morphs)
    return saved(tmp_path, Scene((Node("face", mesh=0),), (mesh,), (PLAIN,), rig=Rig(clips=(talk,))))


def test_a_morph_keeps_its_name_its_loops_and_its_clip_at_every_level(face, tmp_path):
    asset = build(face, tmp_path / "out", lods=2)
    for level, mesh in enumerate(asset.json["meshes"]):
        assert (mesh["extras"]["targetNames"], mesh["weights"]) == (["idle", "pout"], [0.25, 0])
        assert posed(asset, "talk", 1, level=level)[0][:, 2].max() == pytest.approx(0.1, abs=0.01)
        assert gaps(face, asset, morph="pout", level=level).max() < 0.008


def test_a_morph_turns_the_normals_of_its_slopes_alone(face, tmp_path):
    ((primitive, _, _),) = (asset := build(face, tmp_path / "out")).primitives()
    from_peak = asset.accessor(primitive["attributes"]["POSITION"]) - [0.1, 0, 0]
    turns, radii = asset.accessor(primitive["targets"][1]["NORMAL"]), np.linalg.norm(from_peak, axis=1)
    on_slope = (radii > 0.02) & (radii < 0.05)
    assert (np.vecdot(turns, from_peak)[on_slope] / radii[on_slope]).min() > 0.5
    assert np.abs(turns[radii > 0.25]).max() < 0.05


def test_closed_lips_part_cleanly_at_every_level(tmp_path):
    """Two slabs that touch, and only the upper of which a morph lifts."""
    lower, faces = tube(20, 16, length=1, radius=0.4)
    positions = np.vstack([lower, lower + np.array([0, 1, 0])])
    lift = Morph("open", np.float32(np.repeat([[0, 0, 0], [0, 0.5, 0]], len(lower), axis=0)))
    mesh = polygons(positions, np.vstack([faces, faces + len(lower)]), morphs=(lift,))
    asset = build(saved(tmp_path, Scene((Node("mouth", mesh=0),), (mesh,), (PLAIN,))), tmp_path / "out", lods=2)
    for level in range(2):
        heights = posed(asset, morph="open", level=level)[0][:, 1]
        assert not ((heights > 1.03) & (heights < 1.47)).any()


@pytest.fixture
def knight(tmp_path):
    scene = arm()
    sword = Node("sword", 1, at(x=0.3, y=0.8, scale=(0.1, 0.1, 0.1)), mesh=1, extras={"damage": 3})
    nodes = (*scene.nodes, sword, Node("grip", 1, at(y=1)))
    walk = Channel(0, "translation", np.float32([0, 1]), np.float32([[0, 0, 0], [0, 0, 2]]))
    rig = replace(scene.rig, clips=(Clip("flex", (turning(1, 90), turning(0, 30, "x"), walk)),))
    return replace(scene, nodes=nodes, meshes=(*scene.meshes, ball()), rig=rig)


def test_rigid_parts_and_sockets_ride_on_their_bones(knight, tmp_path):
    source = saved(tmp_path, knight)
    asset = build(source, tmp_path / "out", triangles=400, lods=2)
    assert asset.node("sword")["extras"]["damage"] == 3
    assert "skin" not in asset.node("sword")
    ours, theirs = (
        world_matrices(each, "flex", 1)[each.json["nodes"].index(each.node("grip"))] for each in (asset, opened(source))
    )
    assert ours == pytest.approx(theirs, abs=1e-6)
    assert gaps(source, asset, "flex", 1, level=1).max() < 0.05


def test_placement_moves_every_pose_and_adds_no_scale_to_the_skeleton(knight, tmp_path):
    source = saved(tmp_path, knight)
    plain = build(source, tmp_path / "a", triangles=10_000)
    placed = build(source, tmp_path / "b", triangles=10_000, rotate="180,0,0", height=6, pivot="base")
    rest = posed(plain)[0] * [3, -3, -3]
    middle = (rest.min(axis=0) + rest.max(axis=0)) / 2
    wanted = posed(plain, "flex", 0.7)[0] * [3, -3, -3] - [middle[0], rest[:, 1].min(), middle[2]]
    assert np.sort(posed(placed, "flex", 0.7)[0], axis=0)[[0, -1]] == pytest.approx(
        np.sort(wanted, axis=0)[[0, -1]], abs=1e-3
    )
    assert "scale" not in placed.node("shoulder")


def test_a_crop_keeps_the_rig(tmp_path):
    asset = build(saved(tmp_path, arm()), tmp_path / "out", crop="-1,0,-1,1,1.51,1")
    assert posed(asset, "flex", 1)[0][:, 0].min() == pytest.approx(-0.51, abs=0.01)


def test_a_static_build_has_no_rig_and_no_error_in_motion(knight, tmp_path):
    asset = build(saved(tmp_path, knight), tmp_path / "out", static=True)
    assert not {"skins", "animations"} & asset.json.keys()
    assert asset.report["levels"][0]["motion"] is None


def test_an_impostor_of_a_moving_model_is_refused(knight, tmp_path):
    with pytest.raises(PolykilnError, match="an impostor cannot move"):
        build(saved(tmp_path, knight), tmp_path / "out", impostor=True)


def test_a_part_that_a_clip_scales_up_from_nothing_is_kept(tmp_path):
    grow = Channel(1, "scale", np.float32([0, 1]), np.float32([[0, 0, 0], [1, 1, 1]]))
    nodes = Node("body", mesh=0), Node("bubble", parent_from_node=at(x=3, scale=(0, 0, 0)), mesh=0)
    source = saved(tmp_path, Scene(nodes, (ball(),), (PLAIN,), rig=Rig(clips=(Clip("pop", (grow,)),))))
    assert gaps(source, build(source, tmp_path / "out", triangles=400), "pop", 1).max() < 0.05


@pytest.mark.parametrize("moves", [False, True])
def test_a_lid_that_opens_neither_shades_the_box_nor_merges_with_it(tmp_path, moves):
    nodes = Node("box", mesh=0), Node("lid", parent_from_node=at(z=0.02), mesh=1)
    cards = [replace(card(number), uv_sets=()) for number in range(2)]
    rig = Rig(clips=(Clip("open", (turning(1, 90, "x"),)),)) if moves else None
    source = saved(tmp_path, Scene(nodes, cards, (PLAIN, Material("red", (1, 0, 0, 1), double_sided=False)), rig=rig))
    asset = build(source, tmp_path / "out", maps="color,occlusion", merge=True, texture_size=128)
    (primitive, _, _), *others = asset.primitives()
    column, row = (uvs_at(asset, primitive, (0.4, 0.5, 0)) * 128).astype(int)
    assert len(others) == moves
    assert (asset.pixels(asset.material["occlusionTexture"])[row, column] > 250) == moves


@pytest.mark.parametrize(("reach", "is_kept"), [(0.1, False), (3, True)])
def test_a_tongue_stays_if_some_pose_shows_it(tmp_path, reach, is_kept):
    head, faces = blob(3)
    scene = arm(
        clips=(Clip("out", (Channel(1, "translation", np.float32([0, 1]), np.float32([[0, 1, 0], [reach, 1, 0]])),)),)
    )
    skin = chain_skin(np.repeat([0.0, 2.0], len(head)), 2)
    mesh = polygons(np.vstack([head, head * 0.4]), np.vstack([faces, faces + len(head)]), skin=skin)
    asset = build(saved(tmp_path, replace(scene, meshes=(mesh,))), tmp_path / "out")
    assert ("elbow" in joints_in_use(asset, 0)) == is_kept


def test_a_rig_far_from_the_origin_keeps_its_precision(tmp_path):
    source = saved(tmp_path, replace(arm(), origin=np.array([5e5, 0, 0])))
    assert gaps(source, build(source, tmp_path / "out"), "flex", 1).max() < 0.03


def test_a_cached_rig_is_the_same(knight, tmp_path):
    source, options = saved(tmp_path, knight), {"no_cache": False, "cache_dir": tmp_path / "cache", "lods": 2}
    build(source, tmp_path / "out", **options)
    again = build(source, tmp_path / "out", bones=1, **options)
    assert "simplify" in again.report["cached"]
    assert again.data == build(source, tmp_path / "out", bones=1, lods=2, threads=1, no_cache=True).data


@pytest.mark.parametrize("name", ["CesiumMan.glb", "Fox.glb", "RobotExpressive.glb", "kenney_character.fbx"])
def test_real_characters_keep_their_names_and_their_motion(corpus, tmp_path, name):
    scene, asset = (
        read_scene(corpus / "rigged" / name),
        build(corpus / "rigged" / name, tmp_path, triangles=500, lods=2),
    )
    assert [clip.get("name", "") for clip in asset.json["animations"]] == [clip.name for clip in scene.rig.clips]
    assert joint_names(asset) == [[scene.nodes[joint].name for joint in each.joints] for each in scene.rig.skeletons]
    assert asset.report["levels"][0]["motion"]["mean"] < 0.002 * asset.report["diagonal"]


@pytest.mark.parametrize("frame", [4, 9])
def test_the_built_fbx_character_strikes_its_reference_poses(corpus, tmp_path, frame):
    asset = build(corpus / "rigged/kenney_character.fbx", tmp_path, triangles=2000)
    lines = (corpus / f"rigged/kenney_character_frame{frame}.obj").read_text().splitlines()
    wanted = np.array([line.split()[1:] for line in lines if line.startswith("v ")], float) / 100
    worst = KDTree(posed(asset, "Take 001", frame / 24)[0]).query(wanted)[0].max()
    assert worst < 0.001 * np.ptp(wanted[:, 1])


@pytest.mark.parametrize("name", ["kenney_character.fbx", "RobotExpressive.glb"])
def test_bones_that_rest_askew_do_not_tilt_the_bind_pose(corpus, name):
    scene = read_scene(corpus / "rigged" / name)
    node = next(index for index, each in enumerate(scene.nodes) if each.skeleton == 0)
    assert bind_pose(scene, scene.rig)[0][0] == pytest.approx(scene.scene_from_nodes()[node])


def test_a_skinned_collision_mesh_stands_where_its_skin_puts_it_whatever_its_node():
    scene = arm()
    node = Node("UCX_arm", None, at(scale=(0.01,) * 3), mesh=0, skeleton=0)
    (held,) = set_aside(replace(scene, nodes=(*scene.nodes, node)))[1].meshes
    assert (held.roots_from_mesh[:3, :3] @ held.mesh.positions.T)[1].max() == pytest.approx(2)


def test_parts_that_move_are_not_promised_a_merge(tmp_path):
    scene = arm()
    nodes = (*scene.nodes, Node("cuff", 1, at(x=0.5), mesh=1))
    source = saved(tmp_path, replace(scene, nodes=nodes, meshes=(*scene.meshes, ball())))
    warnings = build(source, tmp_path / "out", triangles=20, maps="none").report["warnings"]
    assert any("Use --static and --merge" in warning for warning in warnings)
