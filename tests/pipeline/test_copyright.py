"""A licence may require that the source's notice goes with whatever is made from it."""

import json
from dataclasses import replace

import pytest
import trimesh
from built_assets import blob, build
from built_scenes import ball
from rigged_scenes import arm, tube

from polykiln.core.material import Material
from polykiln.core.scene import Node, Scene
from polykiln.formats.glb_writer import encode_glb
from polykiln.formats.reading import read_scene
from polykiln.pipeline.convert import convert
from polykiln.pipeline.motion.clips import with_clips
from polykiln.pipeline.observer import Observer


def credited(path, notice):
    def credit(document):
        document["asset"]["copyright"] = notice

    path.write_bytes(trimesh.Trimesh(*blob(2)).export(file_type="glb", tree_postprocessor=credit))
    return path


def notice_of(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])["asset"].get("copyright")


def test_a_build_keeps_each_sources_notice_once(tmp_path):
    notices = {"a": "© A, CC BY", "b": "B\nand C", "c": "© A, CC BY"}
    build([credited(tmp_path / f"{name}.glb", it) for name, it in notices.items()], tmp_path / "out", combine=True)
    assert notice_of(tmp_path / "out/a.glb") == "© A, CC BY\nB\nand C"


def test_a_conversion_keeps_it_or_says_that_it_cannot(tmp_path):
    source = credited(tmp_path / "a.glb", "© A")
    convert(source, tmp_path / "b.glb", Observer())
    assert notice_of(tmp_path / "b.glb") == "© A"
    assert "copyright notice" in " ".join(convert(source, tmp_path / "b.ply", Observer())["warnings"])


@pytest.mark.parametrize(
    ("name", "text"), [("a.fbx", "© A\nv 9 9 9"), ("a.obj", "\n# Copyright: © A\n# Copyright: v 9 9 9\n")]
)
def test_other_formats_hold_it_as_text_and_fail_no_strict_build(tmp_path, name, text):
    scene = Scene((Node("a", mesh=0),), (ball(),), (Material(double_sided=False),), copyrights=("© A", "v 9 9 9"))
    (source := tmp_path / "a.glb").write_bytes(encode_glb(scene, reorder=False).data)
    build(source, tmp_path / "out", format=["glb", name[2:]], maps="none", fail_on="dropped")
    assert text.encode() in (tmp_path / "out" / name).read_bytes()
    assert read_scene(tmp_path / "out" / name).warnings == ()


def test_clips_bring_theirs_and_vertex_animation_keeps_it(tmp_path):
    figure = arm(shape=tube(4, 4))
    (donor := tmp_path / "a.glb").write_bytes(encode_glb(replace(figure, copyrights=("© B",)), reorder=False).data)
    assert with_clips(replace(figure, copyrights=("© A",)), [donor]).copyrights == ("© A", "© B")
    convert(donor, tmp_path / "b.glb", Observer(), vertex_animation=True)
    assert notice_of(tmp_path / "b.glb") == "© B"
