"""`polykiln render` of a stream, and of a scene that the GPU places."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from built_assets import blob, save
from PIL import Image
from rigged_scenes import arm, saved, tube

from polykiln.cli.main import run
from polykiln.core.material import Material

pytestmark = pytest.mark.long
SCENE = """
[[instances]]
file = "ball.pkstream"
count = 9
size = 12

[[crowds]]
file = "arm.glb"
places = [[0, 0, 8], [3, 0, 8]]
decals = ["red.png", "blue.png"]
tessellated = 1
tessellation = 4
tessellation_distance = 100

[streaming]
geometry = "2MB"

[sun]
shadows = false
"""


@pytest.fixture(autouse=True)
def _beside_a_stream(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("polykiln.pipeline.viewing.render._REPEATS", 1)
    save("ball.ply", *blob(4))
    assert run(["build", "ball.ply", "-o", ".", "--as", "stream", "--maps", "none", "--no-cache"]) == 0
    capsys.readouterr()


def render(capsys, file, *words):
    assert run(["render", file, "-o", "out.png", "--size", "60x48", "--mode", "mask", *words, "--json"]) == 0
    return json.loads(capsys.readouterr().out), np.array(Image.open("out.png"), int)


def test_a_stream_is_framed_and_drawn_like_its_source(capsys):
    (streamed, mask), (source, expected) = render(capsys, "ball.pkstream"), render(capsys, "ball.ply")
    assert np.minimum(mask, expected).sum() > 0.93 * np.maximum(mask, expected).sum()
    assert 0 < streamed["triangles"] < source["triangles"]
    assert streamed["instances"] == {"count": 1, "drawn": 1}
    assert (streamed["streaming"]["missing"], streamed["warnings"]) == (0, [])


def test_a_scene_reports_what_the_gpu_placed(capsys):
    saved(Path(), replace(arm(shape=tube(8, 8)), materials=(Material(alpha_mode="mask"),)), "arm")
    for color in ("red", "blue"):
        Image.new("RGB", (4, 4), color).save(f"{color}.png")
    Path("scene.toml").write_text(SCENE)
    result, mask = render(capsys, "scene.toml")
    assert result["instances"] == {"count": 11, "drawn": 11, "tessellated": 2, "rate": 2, "meshes": 0, "impostors": 0}
    assert 0 < result["streaming"]["peak_bytes"] <= 2_000_000
    assert 0.03 < mask.mean() / 255 < 0.6


@pytest.mark.parametrize("file", ["ball.pkstream", "scene.toml"])
def test_a_truncated_stream_is_refused_in_one_line(capsys, file):
    Path("scene.toml").write_text(SCENE.partition("[[crowds]]")[0])
    data = Path("ball.pkstream").read_bytes()
    for length in (5, len(data) // 2, len(data) - 1):
        Path("ball.pkstream").write_bytes(data[:length])
        assert run(["render", file, "-o", "out.png"]) == 2
        printed = capsys.readouterr()
        (line,) = printed.err.splitlines()
        assert "ball.pkstream: it is cut short" in line
        assert not printed.out and not Path("out.png").exists()
