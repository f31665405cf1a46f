"""`render`, `view` and `open_terrain` of a compiled terrain."""

import json
import re
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from built_assets import blob, save
from desktop import Viewer, virtual_display
from PIL import Image
from terrains import terrain_of, write_terrain

import polykiln
from polykiln.cli.main import run
from polykiln.core.material import Image as Picture
from polykiln.core.terrain import GroundLayer
from polykiln.formats.reading import read_scene
from polykiln.pipeline.terrain.recipe import recipe_of
from polykiln.pipeline.viewing import terrain_tables
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf

pytestmark = pytest.mark.long
ROOT = Path(__file__).parents[3]
TERRAIN = '[terrain]\nfile = "out/terrain.pkterrain"\n'


@pytest.fixture(autouse=True)
def _beside_a_ramp(tmp_path, monkeypatch):
    """It is 200 m by 100, and rises from 50 m by one in ten along X."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("polykiln.pipeline.viewing.render._REPEATS", 1)
    heights = np.tile(50 + np.arange(51, dtype=np.float32) * 0.4, (26, 1))
    layer = GroundLayer("soil", Picture("soil", pixels=np.full((4, 4, 3), 120, np.uint8)), relief=0)
    Path("out").mkdir()
    write_terrain(Path("out/terrain.pkterrain"), terrain_of(heights, 4.0, layers=(layer,)))


def render(capsys, file, *words):
    assert run(["render", file, "-o", "out.png", "--size", "66x48", *words, "--json"]) == 0
    return json.loads(capsys.readouterr().out), np.array(Image.open("out.png"), int)


def setting_of(text):
    Path("scene.toml").write_text(text)
    return load_setting(Path("scene.toml"), ViewingOptions(), Shelf())


def test_a_folder_is_framed_whole_and_a_camera_may_stand_on_the_ground(capsys):
    result, mask = render(capsys, "out", "--mode", "mask")
    assert mask[24, 33, 0] == 255 and not (mask[[0, -1]].any() or mask[:, [0, -1]].any())
    assert result["streaming"]["heights"]["missing"] == 0 and result["warnings"] == []
    result, mask = render(capsys, "out", "--mode", "mask", "--camera", "20,2,50,120,2,50", "--above-ground")
    assert result["camera"]["position"] + result["camera"]["target"] == pytest.approx(
        [20, 54, 50, 120, 64, 50], abs=2e-3
    )
    assert not mask[:24].any() and mask[26:, 33].all()


def test_a_crater_shows_at_its_time_and_alike_a_thousand_kilometres_out(capsys):
    def normals(offset, seconds):
        Path("scene.toml").write_text(
            f"{TERRAIN}position = [{offset}, 0, {-offset}]\n"
            f"[[terrain.craters]]\nposition = [{offset + 100}, {50 - offset}]\ntime = 2\n"
            f"[camera]\nabove_ground = true\nposition = [{offset + 100}, 40, {51 - offset}]\n"
            f"target = [{offset + 100}, 0, {50 - offset}]\n"
        )
        return render(capsys, "scene.toml", "--mode", "normals", "--time", str(seconds))[1]

    before, after = normals(0, 1), normals(0, 3)
    assert (
        np.abs(before.mean(axis=(0, 1)) - np.rint(127.5 + 127.5 * np.array([-0.1, 1, 0]) / np.hypot(0.1, 1))).max() <= 3
    )
    # The bowl's left wall faces +X, and its right wall -X.
    assert after[24, 27, 0] > 170 and after[24, 39, 0] < 70
    assert np.abs(normals(1_000_000, 3) - after).max() <= 1


def test_assets_and_a_flight_follow_the_ground():
    save("ball.ply", *blob(1))
    path = "".join(f"[[camera.path]]\ntime = {at}\nposition = [{x}, 2, 30]\n" for at, x in ((0, 30), (4, 110)))
    setting = setting_of(
        f'{TERRAIN}position = [10, 5, 0]\n[[assets]]\nfile = "ball.ply"\nposition = [70, 1, 20]\nabove_ground = true\n'
        f"[camera]\nabove_ground = true\ntarget = [10, 0, 0]\n{path}"
    )
    assert setting.subjects[0].world_from_asset[:3, 3] == pytest.approx([70, 62, 20], abs=2e-3)
    assert setting.path.view_at(2).position == pytest.approx([70, 63, 30], abs=2e-3)
    assert run(["convert", "scene.toml", "scene.glb"]) == 0
    assert read_scene(Path("scene.glb")).nodes


def test_a_track_is_timed_by_its_speed():
    track = "[[terrain.tracks]]\npoints = [[10, 0], [13, 4], [13, 14]]\n"
    timed, old = setting_of(f"{TERRAIN}position = [10, 0, 0]\n{track}time = 1\nspeed = 2\n{track}").world.land.tracks
    assert timed.points.tolist() == [[0, 0, 1], [3, 4, 3.5], [3, 14, 8.5]]
    assert old.points[:, 2].max() < -1e6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[terrain]\nfile = "none.pkterrain"', "none.pkterrain: "),
        (f'{TERRAIN}meshing = "octree"', "in [terrain], meshing"),
        (f"{TERRAIN}[[terrain.craters]]\nposition = [1, 2, 3]", "an x and a z"),
        (f"{TERRAIN}[[terrain.tracks]]\npoints = [[0, 0], [1e6, 0]]", "past the limit of 200,000"),
        ('[[assets]]\nfile = "a.glb"\nabove_ground = true', "above_ground needs a [terrain]"),
        ('[[assets]]\nfile = "out/terrain.pkterrain"', "[terrain]"),
    ],
)
def test_a_faulty_table_is_refused_by_name(text, message):
    with pytest.raises(polykiln.PolykilnError, match=re.escape(message)):
        setting_of(text)


def test_python_reads_heights_casts_rays_and_digs():
    terrain = polykiln.open_terrain("out")
    assert terrain.size == (200, 100)
    assert terrain.height_at([50, 250], 50) == pytest.approx([55, np.nan], abs=2e-3, nan_ok=True)
    assert terrain.raycast([0, 60, 50], [2, 0, 0]) == pytest.approx(50, abs=0.02)
    terrain.add_crater(50, 50, radius=6, depth=2)
    assert terrain.height_at(50, 50) == pytest.approx(53, abs=2e-3)
    assert terrain.raycast([[50, 63, 50]], [0, -1, 0]) == pytest.approx([10], abs=2e-3)
    for wrong in (lambda: terrain.add_crater(0, 0, -1), lambda: terrain.raycast([0, 0], [0, 1, 0])):
        with pytest.raises(polykiln.PolykilnError):
            wrong()
    with pytest.raises(polykiln.PolykilnError, match="elsewhere"):
        polykiln.open_terrain("elsewhere")


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Xvfb")
def test_the_window_digs_a_crater():
    words = "--size", "200x150", "--mode", "normals", "--camera", "100,100,51,100,60,50"
    with virtual_display((200, 150)) as display, Viewer(display, Path("log"), "out", *words) as viewer:
        viewer.until(lambda screen: screen.any())
        viewer.do("mousemove 198 148 key Tab")
        viewer.until(lambda screen: np.abs(screen[75, 20:180, 0] - 115).max() <= 2)
        viewer.do("key x")
        viewer.until(lambda screen: screen[75, 70:100, 0].max() > 170)
        viewer.close()
    assert viewer.errors() == ""


def test_the_example_is_valid_and_the_docs_list_every_key():
    assert Shelf().description(ROOT / "examples/valley/scene.toml").terrain.craters
    assert recipe_of(ROOT / "examples/valley/valley.terrain.toml", {}).caves
    scenes = (ROOT / "docs/scenes.md").read_text(encoding="utf-8")
    tables = [kind for name, kind in vars(terrain_tables).items() if name.endswith("Table")]
    assert [key.name for kind in tables for key in fields(kind) if not re.search(rf"[`.]{key.name}[`\]]", scenes)] == []
