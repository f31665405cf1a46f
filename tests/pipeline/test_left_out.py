from dataclasses import replace

import pytest
from built_assets import build
from built_scenes import at, ball, write
from rigged_scenes import PLAIN, arm, saved

from polykiln import PolykilnError
from polykiln.core.mesh import Morph
from polykiln.core.rig import Channel, Clip, Rig
from polykiln.core.scene import Node
from polykiln.pipeline.parts.left_out import Entry, left_out

KNIGHT = [
    Entry("Body", None, True, ()),
    Entry("Cape", 0, True, ("Desktop, console",)),
    Entry("Clasp", 1, True, ()),
    Entry("Gear", None, False, (["mobile", "desktop"],)),
    Entry("Sword [old]", 3, True, ("",)),
    Entry("UCX_Cape_01", None, True, ()),
]


@pytest.mark.parametrize(
    ("patterns", "tags", "gone"),
    [
        ([], [], ()),
        (["clasp"], [], (2,)),
        (["C?pe"], [], (1, 2, 5)),
        (["Gear"], [], (4,)),
        (["Sword [old]"], [], (4,)),
        ([], ["desktop"], ()),
        ([], ["phone", "mobile"], (1, 2, 5)),
        ([], ["Console"], (4,)),
        (["Cape"], ["web"], (1, 2, 4, 5)),
    ],
)
def test_names_and_tags_choose_whole_branches(patterns, tags, gone):
    assert left_out(KNIGHT, patterns, tags) == gone


@pytest.mark.parametrize(
    ("entries", "patterns", "message"),
    [
        (KNIGHT, ["Cpae"], "names 'Cpae', but its parts are: Body, Cape, .* Did you mean cape"),
        (KNIGHT, ["*"], "every part is left out"),
        ([Entry("Cape", None, True, (1.0,))], [], "polykiln_targets of Cape is not text"),
    ],
)
def test_mistakes_are_named(entries, patterns, message):
    with pytest.raises(PolykilnError, match=message):
        left_out(entries, patterns, ["desktop"])


def test_a_part_that_is_left_out_leaves_no_trace_in_the_rest(tmp_path):
    body, hat = Node("body", mesh=0), Node("hat", parent_from_node=at(y=2.1), mesh=0)
    options = {"maps": "normal,occlusion", "triangles": 60}
    alone = build(write(tmp_path, [body], [ball()], [PLAIN], "alone"), tmp_path / "out", **options)
    source = write(tmp_path, [body, hat], [ball()], [PLAIN])
    asset = build(source, tmp_path / "out", without="h*", **options)
    assert "mesh" not in asset.node("hat")
    assert (asset.corners() == alone.corners()).all()
    assert (asset.pixels(asset.material["occlusionTexture"]) == alone.pixels(alone.material["occlusionTexture"])).all()
    assert asset.report["warnings"] == []


def test_builds_that_leave_out_the_same_parts_share_their_work(tmp_path):
    nodes = [Node("body", mesh=0), Node("hat", parent_from_node=at(y=3), mesh=0), Node("dog", None, at(x=3), 0)]
    source = write(tmp_path, nodes, [ball()], [PLAIN])
    options = {"no_cache": False, "cache_dir": tmp_path / "cache", "triangles": 60}
    first, same, other = (build(source, tmp_path / "out", without=name, **options) for name in ("hat", "H?T", "dog"))
    assert same.data == first.data
    assert {"read", "simplify", "bake"} <= set(same.report["cached"])
    assert "mesh" in other.node("hat")


def test_a_rig_stays_whole(tmp_path):
    scene, prop = arm(), ball()
    prop = replace(prop, morphs=(Morph("swell", prop.positions),))
    seconds = scene.rig.clips[0].channels[0].seconds
    clips = (*scene.rig.clips, Clip("swell", (Channel(3, "weights", seconds, seconds[:, None]),)))
    nodes, rig = (*scene.nodes, Node("prop", 1, mesh=1)), Rig(scene.rig.skeletons, clips)
    source = saved(tmp_path, replace(scene, nodes=nodes, meshes=(*scene.meshes, prop), rig=rig))
    asset = build(source, tmp_path / "out", without="elbow")
    assert [asset.json["nodes"][joint]["name"] for joint in asset.json["skins"][0]["joints"]] == ["shoulder", "elbow"]
    assert "mesh" not in asset.node("prop")
    # glTF forbids weights for a node without a mesh.
    assert [clip["name"] for clip in asset.json["animations"]] == ["flex"]
    assert "mesh" in build(source, tmp_path / "out", without="arm").node("prop")


def test_targets_get_the_parts_that_are_tagged_for_them(tmp_path):
    cape = Node("cape", parent_from_node=at(y=3), mesh=0, extras={"polykiln_targets": "desktop, console"})
    source = write(tmp_path, [Node("body", mesh=0), cape], [ball()], [PLAIN])
    for name in ("console", "phone", "watch"):
        (tmp_path / f"{name}.toml").write_text("lods = 1")
    options = {"no_cache": False, "cache_dir": tmp_path / "cache", "triangles": 60}
    plain, console, phone, watch = (
        build(source, tmp_path / "out", preset=name and str(tmp_path / f"{name}.toml"), **options)
        for name in (None, "console", "phone", "watch")
    )
    assert ["mesh" in asset.node("cape") for asset in (plain, console, phone, watch)] == [True, True, False, False]
    assert "bake" in console.report["cached"]
    assert "bake" in watch.report["cached"]
