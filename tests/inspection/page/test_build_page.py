import html
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from built_assets import QUICK, blob, save
from pages import ball_named, pictures_in

import polykiln
from polykiln.cli.main import run
from polykiln.pipeline import fingerprints


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch):
    monkeypatch.setattr("polykiln.inspection.page.viewer.SIZE", (320, 240))


def build(source, folder, **options):
    return polykiln.build(source, folder, **QUICK | {"report": True} | options)


def text_of(page):
    return html.unescape(re.sub(r"<[^>]*>", " ", Path(page).read_text(encoding="utf-8").partition("<body>")[2]))


def difference(pictures, level=0):
    return np.abs(pictures["shaded", 0, None] - pictures["shaded", 0, level]).mean()


def test_the_result_lies_on_its_source_however_it_is_placed_and_stored(tmp_path):
    positions, faces = blob()
    source = save(tmp_path / "ball.ply", positions + 50, faces)
    options = {"height": 0.02, "pivot": "base", "rotate": (0, 90, 0), "collision": "box", "preset": "web"}
    report = build(source, tmp_path, triangles=600, lods=2, texture_size=256, **options)
    pictures = pictures_in(report["page"])
    assert len(pictures) == 3 * (3 + 2 * 5)
    assert difference(pictures) < difference(pictures, 1) < 4
    assert "Distance in mm" in text_of(report["page"])


def test_a_character_is_shown_in_one_pose_on_both_sides(tmp_path, corpus):
    report = build(corpus / "rigged/RobotExpressive.glb", tmp_path, triangles=5000, maps="none")
    assert difference(pictures_in(report["page"])) < 0.5


def test_a_cached_asset_gets_a_page_with_this_runs_times(tmp_path):
    source, cached = save(tmp_path / "ball.ply", *blob()), {"no_cache": False, "cache_dir": tmp_path / "cache"}
    plain = build(source, tmp_path / "out", report=False, **cached)
    assert plain["page"] is None
    assert not list((tmp_path / "out").glob("*.html"))
    for ran in (["page", "total"], ["total"]):
        report = build(source, tmp_path / "out", **cached)
        page = Path(report["page"]).read_text(encoding="utf-8")
        assert list(report["seconds"]) == re.findall(r"<dt>(\w+)</dt><dd class", page) == ran
        assert re.search("From the cache: .*bake", page)
        assert str(tmp_path) not in page


def test_a_build_without_a_page_imports_none_of_it(tmp_path):
    source = save(tmp_path / "ball.ply", *blob(1))
    code = f"import polykiln, sys; polykiln.build(*sys.argv[1:], **{QUICK}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, source, tmp_path], text=True).split()
    assert "polykiln.pipeline.asset" in modules
    assert not {"jinja2", "polykiln.inspection.page"} & set(modules)


@pytest.mark.parametrize("name", ["other.glb", "folder.html"])
def test_a_comparison_writes_its_page_over_nothing_else(tmp_path, capsys, name):
    source = ball_named(tmp_path / "ball.glb", "ball")
    (tmp_path / "folder.html").mkdir()
    (tmp_path / "other.glb").write_text("mine")
    assert run(["compare", str(source), str(source), "--report", str(tmp_path / name)]) == 2
    assert name in capsys.readouterr().err
    assert (tmp_path / "other.glb").read_text() == "mine"


def test_models_that_are_far_apart_can_still_be_compared(tmp_path):
    positions, faces = blob(1)
    near, far = (save(tmp_path / f"{offset}.ply", positions + offset, faces) for offset in (0, 40))
    assert run(["compare", str(near), str(far), "--report", str(tmp_path / "far.html")]) == 0
    assert "0.ply against 40.ply" in text_of(tmp_path / "far.html")


def test_a_template_counts_in_the_codes_version(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "_PACKAGE", tmp_path)
    versions = []
    for name in ("page/a.html", "page/a.css", "page/a.js", "__pycache__/a.pyc"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
        versions.append(fingerprints.code_version.__wrapped__())
    assert len(set(versions[:3])) == 3
    assert versions[3] == versions[2]


def test_a_byte_budget_is_shown_as_it_was_spent(tmp_path):
    source = save(tmp_path / "ball.ply", *blob())
    report = build(source, tmp_path, preset="web", max_bytes="12kB", triangles=None, texture_size=None)
    assert f"Of {len(report['budget']['trials'])} way" in text_of(report["page"])
    assert difference(pictures_in(report["page"])) < 4
