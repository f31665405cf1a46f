import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from built_assets import blob, save
from desktop import Viewer, virtual_display

from polykiln.cli.main import run
from polykiln.formats.reading import read_scene
from polykiln.pipeline.viewing.sources import source_of
from polykiln.runtime.window import navigation
from polykiln.runtime.world import View

pytestmark = pytest.mark.long
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs Xvfb")
SIZE = ["--size", "400x300"]
# A square of side 2 is then 150 pixels across, round (200, 150).
SQUARE_ON = ["--camera", "0,0,2,0,0,0,90", "--mode", "mask"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def display():
    with virtual_display((400, 300)) as name:
        yield name


def write_rectangle(name, height):
    Path(name).write_text(f"v -1 -{height} 0\nv 1 -{height} 0\nv 1 {height} 0\nv -1 {height} 0\nf 1 2 3 4\n")


def height_at(screen, x):
    return (screen[:, x] == 255).all(axis=1).sum()


def has_panel(screen):
    return screen[20:100, 12:100].any()


def open_without_panel(viewer):
    viewer.until(has_panel)
    viewer.do("mousemove 390 200 key Tab")
    return viewer.until(lambda screen: not has_panel(screen))


@on_linux
def test_the_window_wipes_reloads_and_outlives_a_bad_file(display):
    write_rectangle("asset.obj", 0.4)
    write_rectangle("source.obj", 1)
    with Viewer(display, Path("log"), "asset.obj", "--source", "source.obj", *SIZE, *SQUARE_ON) as viewer:
        screen = open_without_panel(viewer)
        assert [height_at(screen, x) for x in (130, 270)] == [150, 60]
        viewer.drag((200, 280), (330, 280))
        viewer.until(lambda screen: height_at(screen, 270) == 150)
        viewer.do("key v")
        viewer.until(lambda screen: height_at(screen, 130) == 60)

        viewer.drag((300, 200), (340, 200), button=3)
        panned = viewer.until(lambda screen: height_at(screen, 310) == 60)
        assert np.flatnonzero(panned[150, :, 0])[[0, -1]].tolist() == [165, 314]
        Path("asset.obj").write_text("v 0 0 0\nv 1 0")
        screen = viewer.until(lambda screen: viewer.errors() and screen[270:].any())
        assert height_at(screen, 310) == 60 and viewer.errors().startswith("asset.obj: ")
        write_rectangle("asset.obj", 0.8)
        viewer.until(lambda screen: height_at(screen, 310) == 120 and not screen[270:].any())
        result = viewer.close()
    assert result["camera"]["position"] == pytest.approx([-40 / 75, 0, 2])
    # At the start, after the pan and after the reload.
    assert result["frames"] == 3 and len(viewer.errors().splitlines()) == 1


@on_linux
def test_the_panel_the_keys_and_both_cameras(display):
    write_rectangle("square.obj", 1)
    Path("scene.toml").write_text('[[assets]]\nfile = "square.obj"\n')

    def shows_normals(screen):
        return np.abs(screen[150, 270] - [128, 128, 255]).max() <= 1

    with Viewer(display, Path("log"), "scene.toml", *SIZE, *SQUARE_ON) as viewer:
        closed = viewer.until(has_panel)
        viewer.do("mousemove 60 28 click 1")
        viewer.until(lambda screen: (screen[45:190, 20:120] != closed[45:190, 20:120]).mean() > 0.3)
        viewer.do("mousemove 60 87 click 1")
        viewer.until(shows_normals)
        viewer.do("key 9")
        viewer.until(lambda screen: height_at(screen, 270) == 150)
        open_without_panel(viewer)
        Path("scene.toml").write_text('[[assets]]\nfile = "square.obj"\nscale = 0.4\n')
        viewer.until(lambda screen: height_at(screen, 200) == 60)

        viewer.do("key f keydown w")
        viewer.until(lambda screen: height_at(screen, 200) > 62)
        viewer.do("keyup w key r")
        viewer.until(lambda screen: height_at(screen, 200) == 60)
        viewer.do("key f")
        viewer.drag((300, 200), (375, 200))
        viewer.until(lambda screen: height_at(screen, 175) == 0)
        camera = viewer.close()["camera"]
    assert camera["position"] == pytest.approx([-np.sqrt(3), 0, 1]) and camera["target"] == [0, 0, 0]
    assert viewer.errors() == ""


@on_linux
def test_with_no_display_it_says_so():
    write_rectangle("square.obj", 1)
    bare = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and "XDG" not in name}
    words = [sys.executable, "-m", "polykiln", "view", "square.obj"]
    done = subprocess.run(words, env=bare, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and line.startswith("there is no display")


def test_without_the_extra_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "imgui_bundle", None)
    assert run(["view", "square.obj"]) == 2
    assert "polykiln[view]" in capsys.readouterr().err


def test_the_report_leads_to_the_source_and_says_where_it_stands(monkeypatch, tmp_path):
    positions, faces = blob(2)
    Path("art").mkdir()
    save("art/ball.ply", positions * [1, 2, 3] + 7, faces)
    placing = "--up z --unit cm --rotate 0,30,0 --height 2 --pivot base"
    assert run(f"build art/ball.ply -o out/props --maps none --lods 1 --no-cache {placing}".split()) == 0
    monkeypatch.chdir("out")
    source = source_of(Path("props/ball.glb"))
    assert source.path.samefile(tmp_path / "art/ball.ply") and (source.up, source.unit) == ("z", "cm")
    upright = (positions * [1, 2, 3] + 7)[:, [0, 2, 1]] * [0.01, 0.01, -0.01]
    placed = upright @ source.asset_from_source[:3, :3].T + source.asset_from_source[:3, 3]
    asset = read_scene(Path("props/ball.glb"))
    matrix = asset.scene_from_nodes()[-1]
    built = asset.meshes[0].positions @ matrix[:3, :3].T + matrix[:3, 3] + asset.origin
    assert np.array([placed.min(0), placed.max(0)]) == pytest.approx(np.array([built.min(0), built.max(0)]), abs=1e-4)


@pytest.mark.parametrize("report", ['{"source": "a', "[]", json.dumps({"source": 5}), '{"placement": {"matrix": 1}}'])
def test_a_damaged_report_names_no_source(report):
    Path("a.report.json").write_text(report)
    assert source_of(Path("a.glb")).path is None


def test_no_move_of_the_mouse_spoils_the_camera():
    view = View(np.array([5e5, 0, 3.0]), np.array([5e5, 0, 0.0]))
    assert navigation.looked(view, 0.5, 0).target == pytest.approx([5e5 + 1.5, 0, 3 - 1.5 * np.sqrt(3)], abs=1e-6)
    for _ in range(20):
        view = navigation.zoomed(navigation.orbited(view, 0.3, 5), 1e6)
    assert np.linalg.det(view.world_from_view) == pytest.approx(1)
    assert np.linalg.norm(navigation.zoomed(view, -50).position - view.target) > 1e-3
