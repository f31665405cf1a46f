"""A licence may require that the source's notice goes with whatever is made from it."""

import json

import trimesh
from built_assets import blob, build

from polykiln.pipeline.convert import convert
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
