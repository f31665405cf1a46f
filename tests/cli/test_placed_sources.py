"""`compare` and `doctor --source` on an asset whose build turned, scaled or moved its source."""

import json
import shutil

import pytest
from built_assets import blob, save
from coarse import coarse
from rigged_scenes import arm, saved

from polykiln.cli.main import run

QUICK = ["--maps", "none", "--lods", "1", "--no-cache"]


@pytest.fixture(autouse=True)
def _fewer_samples():
    with coarse("comparison"):
        yield


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    positions, faces = blob(1)
    save("scan.ply", positions * [100, 200, 400] + 50, faces)

    def call(words, *more):
        run([*words.split(), *more, "--json"])
        return json.loads(capsys.readouterr().out)

    return call


def error_of(compared):
    return compared["surface_distance"]["max"] / compared["diagonal"]


def test_a_source_is_measured_where_its_build_put_it(command):
    command("build scan.ply -o out --up z --unit mm --rotate 0,40,0 --height 2 --pivot base", *QUICK)
    for pair in ("scan.ply out/scan.glb", "out/scan.glb scan.ply"):
        compared = command(f"compare {pair}")
        assert error_of(compared) < 1e-5  # it kept every triangle
        assert compared["warnings"][0].startswith("scan.ply was placed as the build placed it")
    assert "shape-differs" not in [
        each["code"] for each in command("doctor out/scan.glb --source scan.ply")["findings"]
    ]


def test_another_file_of_the_same_name_stays_where_it_is(command, tmp_path):
    command("build scan.ply -o out --unit mm", *QUICK)
    (tmp_path / "other").mkdir()
    shutil.copy("scan.ply", "other")
    compared = command("compare other/scan.ply out/scan.glb")
    assert error_of(compared) > 0.1 and compared["warnings"] == []


def test_a_rigged_source_moves_with_its_asset(command, tmp_path):
    source = saved(tmp_path, arm(), "arm")
    command("build arm.glb -o out --rotate 0,0,90 --height 7", *QUICK)
    compared = command("compare", str(source), "out/arm.glb")
    assert compared["motion"]["max"] / compared["diagonal"] < 1e-3
