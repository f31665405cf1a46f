import json

import trimesh
from bake_models import solid, write_obj

from polykiln.cli.main import run


def cube(tmp_path, *, smooth):
    box = trimesh.creation.box()
    return str(write_obj(tmp_path / "cube.obj", solid("crate", box, normals=box.vertices if smooth else None)))


def test_a_sound_asset_exits_with_0(tmp_path, capsys):
    assert run(["doctor", cube(tmp_path, smooth=False)]) == 0
    assert "Found no faults" in capsys.readouterr().out


def test_a_finding_exits_with_1(tmp_path, capsys):
    path = cube(tmp_path, smooth=True)
    assert run(["doctor", path]) == 1
    text = capsys.readouterr().out
    assert text.startswith("smoothing-gradient: ") and "LOD0, part 'crate', at (" in text and "Stage  source" in text
    assert run(["doctor", path, "--json"]) == 1
    (finding,) = json.loads(capsys.readouterr().out)["findings"]
    assert (finding["unit"], finding["where"]["triangles"]) == ("degrees", 12)


def test_bad_input_exits_with_2(tmp_path, capsys):
    assert run(["doctor", cube(tmp_path, smooth=False), "--source", str(tmp_path / "gone.ply")]) == 2
    assert "gone.ply: there is no such file" in capsys.readouterr().err
