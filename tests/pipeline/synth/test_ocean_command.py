"""`synth ocean`, `open_ocean`, and the keys of `[ocean]`."""

import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from painted_ground import plain
from PIL import Image
from terrains import terrain_of, write_terrain

import polykiln
from polykiln.cli.main import run
from polykiln.core.material import Image as Picture
from polykiln.formats.images import decode_image
from polykiln.pipeline.synth.ocean.table import OceanTable, WakeTable
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.scene_file import read_scene_file
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.synth.ocean.settings import Ocean, Wake

ROOT = Path(__file__).parents[3]
SMALL = 'resolution = 64\nframes = 48\n[ocean]\nspectrum = "pierson-moskowitz"\nwind = [12, 0]\n'


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def baked(capsys, text, *words, folder="out"):
    Path("bay.ocean.toml").write_text(text)
    assert run(["synth", "ocean", "bay.ocean.toml", "-o", folder, "--json", *words]) == 0
    return json.loads(capsys.readouterr().out)


def frames_of(manifest, role):
    path, side = Path("out", manifest[role]), manifest["resolution"]
    if role == "displacement":
        sheet = decode_image(Picture(role, encoded=path.read_bytes()), keeps_floats=True)[..., :3]
    else:
        sheet = np.array(Image.open(path), float) / 255
    cells = sheet.reshape(manifest["rows"], side, manifest["columns"], side, -1).swapaxes(1, 2)
    return cells.reshape(-1, *cells.shape[2:])[: manifest["frames"]]


def test_the_frames_loop_and_tile_and_agree_with_each_other(capsys):
    report, manifest = baked(capsys, SMALL), json.loads(Path("out/bay.ocean.json").read_text())
    shifts, normals, foam = (frames_of(manifest, role) for role in ("displacement", "normal", "foam"))
    assert Path("out", manifest["displacement"]).stat().st_size < 2 * shifts.size
    assert manifest["version"] == 1 and report["warnings"] == []
    assert 4 * shifts[..., 1].std() == pytest.approx(0.22 * 12**2 / 9.81, rel=0.05)
    assert manifest["bounds"] == [shifts.min(axis=(0, 1, 2)).tolist(), shifts.max(axis=(0, 1, 2)).tolist()]
    for frames in (shifts, normals, foam):
        for axis in range(3):
            steps = np.moveaxis(np.abs(frames - np.roll(frames, 1, axis)), axis, 0).mean(axis=(1, 2, 3))
            assert steps[0] <= 1.1 * steps[1:].max()

    rates = 2j * np.pi * np.fft.fftfreq(64, manifest["tile"] / 64)
    along_x = np.fft.ifft(np.fft.fft(shifts, axis=2) * rates[:, None], axis=2).real + np.eye(3)[0]
    along_z = np.fft.ifft(np.fft.fft(shifts, axis=1) * rates[:, None, None], axis=1).real + np.eye(3)[2]
    wanted = np.cross(along_z, along_x)
    stored = (2 * normals - 1)[..., [0, 2, 1]] * (1, 1, -1)
    assert np.abs(stored - wanted / np.linalg.norm(wanted, axis=-1, keepdims=True)).max() < 0.005
    # Crests are narrow and white, and run along +X.
    assert wanted[foam[..., 0] > 0.8, 1].mean() < 0.8 and 0.005 < foam.mean() < 0.1
    rise = np.roll(shifts[..., 1], -1, axis=0) - np.roll(shifts[..., 1], 1, axis=0)
    assert np.corrcoef(rise.ravel(), along_x[..., 1].ravel())[0, 1] < -0.5


def test_a_seed_gives_the_same_files_and_a_poor_loop_a_warning(capsys):
    for folder, words in (("a", ()), ("b", ("--seed", "0")), ("c", ("--seed", "1"))):
        baked(capsys, SMALL, *words, folder=folder)
    one, same, other = (Path(folder, "bay_displacement.exr").read_bytes() for folder in "abc")
    assert one == same != other
    assert "of the waves' height" in baked(capsys, "tile = 20\n" + SMALL)["warnings"][0]
    # Pierson and Moskowitz's peak passes in 0.75 s for each metre a second of wind.
    assert "run 4.5 times too fast" in baked(capsys, "duration = 2\n" + SMALL)["warnings"][0]
    assert baked(capsys, "resolution = 16\n[ocean]\nwind = [0, 0]")["foam_cover"] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[ocean]\nwind = 10", "wind must be metres a second along x and z"),
        ("[ocean]\nwind = [30, 30]", "past the limit of 40"),
        ('[ocean]\nspectrum = "phillips"\nfetch = 100', "has no fetch"),
        ('[ocean]\nspectrum = "jonswop"', "Did you mean jonswap?"),
        ("[ocean]\nframes = 16", "belongs at the top"),
        ("wind = [1, 2]", "It belongs in [ocean]"),
        ("[[ocean.wakes]]\npoints = [[0, 0], [0, 0]]", "points 1 and 2 are the same"),
        ("[[ocean.wakes]]\npoints = [[0, 0], [1, 0], [0, 0]]", "a loop needs three points"),
        ("[[ocean.wakes]]\npoints = [[0, 0], [1, 0]]\n" * 17, "past the limit of 16"),
        ("resolution = 100\n[ocean]", "a power of two"),
        ("resolution = 2048\nframes = 1000\n[ocean]", "do not fit on a sheet"),
        ("[sky]", "it has no ocean"),
        ("version = 2", "version 1"),
    ],
)
def test_a_bad_recipe_is_refused_with_its_cause(capsys, text, message):
    Path("bay.toml").write_text(text)
    assert run(["synth", "ocean", "bay.toml", "-o", "out"]) == 2
    error = " ".join(capsys.readouterr().err.split())
    assert "bay.toml" in error and message in error and not Path("out").exists()


def test_heights_are_asked_of_a_scene_or_a_recipe_in_any_shape():
    Path("scene.toml").write_text("[ocean]\nlevel = 5\n[sun]\nelevation = 9")
    Path("bay.toml").write_text("frames = 8\n[ocean]\nlevel = 5")
    ocean, x, times = polykiln.open_ocean("scene.toml"), np.arange(0, 900, 3.0), np.array([[7.5], [-2], [7.5]])
    heights = ocean.height_at(x, 4, times)
    assert heights.shape == (3, 300) and heights.mean() == pytest.approx(5, abs=0.1) and heights.std() > 0.2
    assert heights[1, 2] == polykiln.open_ocean("bay.toml").height_at(6, 4, -2) != heights[0, 2] == heights[2, 2]
    assert np.isnan(ocean.height_at([np.nan, 1], [0, np.inf])).all() and ocean.height_at([], []).shape == (0,)
    with pytest.raises(polykiln.PolykilnError, match="shapes agree"):
        ocean.height_at([1, 2], [1, 2, 3])
    with pytest.raises(polykiln.PolykilnError, match=r"elsewhere\.toml"):
        polykiln.open_ocean("elsewhere.toml")


def test_asked_heights_die_down_over_a_scenes_terrain():
    heights = np.tile(np.linspace(-10, 10, 101, dtype=np.float32), (101, 1))
    write_terrain(Path("land.pkterrain"), terrain_of(heights, 4.0, layers=(plain((120, 120, 120)),)))
    Path("scene.toml").write_text('[ocean]\n[terrain]\nfile = "land.pkterrain"\nposition = [-200, 0, 0]')
    far, near, inland = polykiln.open_ocean("scene.toml").height_at([[-900], [-8], [50]], np.arange(400))
    assert not inland.any() and 0 < near.std() < 0.4 * far.std() and near.min() > -0.4


def test_every_key_of_a_scene_reaches_the_renderer():
    Path("scene.toml").write_text(
        "[ocean]\nlevel = 1\nwind = [2, 3]\nfetch = 400\ndepth = 5\nspread = 60\nchoppiness = 0.7\nfoam = 8\nseed = 9\n"
        "color = [0, 0.1, 0]\nclarity = 2\n[[ocean.wakes]]\npoints = [[0, 1], [2, 3]]\nspeed = 4\nwidth = 5\ntime = -6"
    )
    wakes = (Wake(((0, 1), (2, 3)), 4, 5, -6),)
    wanted = Ocean(9, 1, "jonswap", (2, 3), 400, 5, 60, 0.7, 8, (0, 0.1, 0), 2, wakes)
    assert load_setting(Path("scene.toml"), ViewingOptions(), Shelf()).world.ocean == wanted


def test_the_example_is_valid_and_every_key_is_documented():
    assert read_scene_file(ROOT / "examples/ocean/scene.toml").ocean.settings().wakes
    page = (ROOT / "docs/ocean.md").read_text()
    keys = (each.name for table in (OceanTable, WakeTable) for each in fields(table) if "kind" in each.metadata)
    assert all(f"| `{name}` |" in page for name in keys)
